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

function showOnly(element) {
  for (const track of $("video").srcObject?.getTracks() ?? []) track.stop();
  for (const view of [$("picture"), $("video")]) view.hidden = view !== element;
}

async function openFile(file) {
  showOnly($("picture"));
  URL.revokeObjectURL($("picture").src);
  $("picture").src = URL.createObjectURL(file);
  await $("picture").decode();
  await classify($("picture"));
}

async function openCamera() {
  const video = $("video");
  showOnly(video);
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
  stream.getVideoTracks()[0].addEventListener("ended", () => say("The camera has stopped."));
  video.srcObject = stream;
  await video.play();
  while (stream.active) {
    await classify(video);
    await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
  }
}

$("file").addEventListener("change", ({ target: { files } }) => files[0] && openFile(files[0]).catch(say));
$("camera").addEventListener("click", () => openCamera().catch(say));
$("controls").disabled = false;
say(`Ready, on ${model.backend}.`);
