import { load } from "./model/index.js";

const $ = (id) => document.getElementById(id);
const say = (text) => $("status").replaceChildren(text);
const IMAGENET = { fit: "cover", mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };

const labels = await (await fetch("labels.json")).json();
const model = await load({ onProgress: ({ loaded, total }) => say(`Loading… ${Math.round((100 * loaded) / total)}%`) });

function likeliest(logits, count) {
  const largest = Math.max(...logits);
  const weights = Array.from(logits, (logit) => Math.exp(logit - largest));
  const sum = weights.reduce((a, b) => a + b);
  return weights
    .map((weight, index) => ({ label: labels[index], probability: weight / sum }))
    .sort((a, b) => b.probability - a.probability)
    .slice(0, count);
}

async function classify(source) {
  const start = performance.now();
  const { logits } = await model.run({ x: await model.image(source, IMAGENET) });
  say(`Ran on ${model.backend} in ${Math.round(performance.now() - start)} ms.`);
  $("classes").replaceChildren();
  for (const { label, probability } of likeliest(logits.data, 5)) {
    const bar = Object.assign(document.createElement("progress"), { value: probability });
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
