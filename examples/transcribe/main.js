import { load } from "./model/index.js";

const $ = (id) => document.getElementById(id);
const say = (text) => $("status").replaceChildren(text);
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

const model = await load({
  worker: true,
  onProgress: ({ loaded, total }) => say(`Loading… ${Math.round((100 * loaded) / total)}%`),
});
let recorder;

async function transcribe(sound) {
  $("controls").disabled = true;
  $("segments").replaceChildren();
  say("Transcribing…");
  const begun = performance.now();
  try {
    for (const { start, text } of (await model.transcribe(sound, { timestamps: true })).segments) {
      const time = Object.assign(document.createElement("time"), { textContent: clock(start) });
      $("segments").appendChild(document.createElement("li")).append(time, text);
    }
    say(`Transcribed on ${model.backend} in ${((performance.now() - begun) / 1000).toFixed(1)} s.`);
  } finally {
    $("controls").disabled = false;
  }
}

/** Gives the whole recording once the visitor has stopped it. */
async function record() {
  // A second click meanwhile would open a microphone that nothing closes.
  $("microphone").disabled = true;
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).finally(() => {
    $("microphone").disabled = false;
  });
  try {
    recorder = new MediaRecorder(stream);
    recorder.start();
    $("microphone").textContent = "Stop";
    say("Recording…");
    return (await new Promise((resolve) => recorder.addEventListener("dataavailable", resolve))).data;
  } finally {
    for (const track of stream.getTracks()) track.stop();
    recorder = undefined;
    $("microphone").textContent = "Record";
  }
}

$("file").addEventListener("change", ({ target: { files } }) => files[0] && transcribe(files[0]).catch(say));
$("microphone").addEventListener("click", () => (recorder ? recorder.stop() : record().then(transcribe).catch(say)));
$("controls").disabled = false;
say(`Ready, on ${model.backend}.`);
