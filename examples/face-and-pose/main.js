import { draw } from "./draw.js";
import { findFaces, findLandmarks } from "./faces.js";
import { disposeModels, loadModels } from "./models.js";
import { findJoints } from "./pose.js";

const $ = (id) => document.getElementById(id);
const say = (text) => $("status").replaceChildren(text);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
let models;
let picture;
let lastTurn = Promise.resolve();

/** Frames and changes take turns, so that no model or picture is replaced in the middle of a frame. */
function inTurn(work) {
  lastTurn = lastTurn.then(work).catch((error) => say(error.message));
  return lastTurn;
}

async function timed(row, work) {
  const start = performance.now();
  const result = await work();
  $(row).textContent = `${(performance.now() - start).toFixed(1)} ms`;
  return result;
}

async function analyse() {
  const { detector, mesh, pose } = models;
  const guesses = await timed("detector", () => findFaces(detector, picture));
  const meshes = await timed("mesh", () => Promise.all(guesses.map((face) => findLandmarks(mesh, picture, face))));
  const faces = guesses.filter((_, n) => meshes[n].length > 0);
  const joints = await timed("pose", () => findJoints(pose, picture));
  draw($("view"), picture, { faces, landmarks: meshes.flat(), joints });
  return `${counted(faces.length, "face")} and ${counted(Object.keys(joints).length, "joint")}`;
}

async function show(source) {
  if (source) {
    const next = await createImageBitmap(source);
    picture?.close();
    picture = next;
  }
  if (picture) say(`Found ${await timed("frame", analyse)}, on ${models.detector.backend}.`);
}

async function useBackend(backend) {
  say("Loading…");
  try {
    const next = await loadModels(backend);
    if (models) disposeModels(models);
    models = next;
  } finally {
    for (const radio of $("backends").elements) radio.checked = radio.value === models?.detector.backend;
  }
  await Promise.all(Object.values(models).map((model) => model.warmup()));
  await show();
}

function setCamera(stream) {
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = stream;
  $("camera").textContent = stream ? "Stop the camera" : "Use the camera";
}

async function watchCamera() {
  const stream = await navigator.mediaDevices.getUserMedia({ video: true });
  stream.getVideoTracks()[0].addEventListener("ended", () => setCamera(null));
  setCamera(stream);
  // Stopping the camera before its first frame fails this.
  await video.play().catch((error) => stream.active && Promise.reject(error));
  while (stream.active) {
    await inTurn(() => stream.active && show(video));
    await new Promise(requestAnimationFrame);
  }
}

$("backends").addEventListener("change", ({ target }) => inTurn(() => useBackend(target.value)));
$("camera").addEventListener("click", () => {
  if (video.srcObject) setCamera(null);
  else watchCamera().catch((error) => say(`No camera: ${error.message}`));
});
$("file").addEventListener("change", ({ target }) => {
  const [file] = target.files;
  // So that the same file can be chosen again after the camera.
  target.value = "";
  if (!file) return;
  setCamera(null);
  inTurn(() => show(file));
});

inTurn(async () => {
  await useBackend();
  const sample = await fetch("model/sample.png");
  say("");
  if (sample.ok) await show(await sample.blob());
  $("status").prepend("Ready. ");
});
