import { load } from "./model/index.js";

const $ = (id) => document.getElementById(id);
const say = (text) => $("status").replaceChildren(text);

const model = await load({ onProgress: ({ loaded, total }) => say(`Loading… ${Math.round((100 * loaded) / total)}%`) });

async function classify(source) {
  const start = performance.now();
  const answers = await model.classify(source);
  say(`Ran on ${model.backend} in ${Math.round(performance.now() - start)} ms.`);
  $("classes").replaceChildren();
  for (const { label, score } of answers) {
    const bar = Object.assign(document.createElement("progress"), { value: score });
    $("classes").appendChild(document.createElement("li")).append(bar, label);
  }
}

function setCamera(stream) {
  for (const track of $("video").srcObject?.getTracks() ?? []) track.stop();
  $("video").srcObject = stream;
  $("camera").textContent = stream ? "Stop the camera" : "Use the camera";
}

function showOnly(element) {
  for (const view of [$("picture"), $("video")]) view.hidden = view !== element;
}

async function openFile(file) {
  setCamera(null);
  showOnly($("picture"));
  URL.revokeObjectURL($("picture").src);
  $("picture").src = URL.createObjectURL(file);
  await $("picture").decode();
  await classify($("picture"));
}

async function openCamera() {
  const video = $("video");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
  stream.getVideoTracks()[0].addEventListener("ended", closeCamera);
  setCamera(stream);
  showOnly(video);
  try {
    await video.play();
    while (stream.active) {
      await classify(video);
      await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    }
  } catch (error) {
    // Stopping the camera also fails the frame that was under way.
    if (!stream.active) return;
    closeCamera();
    throw error;
  }
}

function closeCamera() {
  setCamera(null);
  showOnly(null);
  say("The camera has stopped.");
}

$("file").addEventListener("change", ({ target: { files } }) => files[0] && openFile(files[0]).catch(say));
$("camera").addEventListener("click", () => ($("video").srcObject ? closeCamera() : openCamera().catch(say)));
$("controls").disabled = false;
say(`Ready, on ${model.backend}.`);
