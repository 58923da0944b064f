import { embed, model, nearest } from "./nearest.js";

const [view, status, controls] = ["view", "status", "controls"].map((id) => document.getElementById(id));
const reporting = (action) => (event) => action(event).catch((error) => status.replaceChildren(error.message));
const examples = [];
const cards = ["First class", "Second class", "Third class"].map(addCard);
let shown;
let camera;

/** The middle square of a file or a frame, and its embedding. */
async function examine(source) {
  const bitmap = await createImageBitmap(source);
  const square = Object.assign(document.createElement("canvas"), { width: view.width, height: view.width });
  const side = Math.min(bitmap.width, bitmap.height);
  const middle = [(bitmap.width - side) / 2, (bitmap.height - side) / 2, side, side];
  square.getContext("2d").drawImage(bitmap, ...middle, 0, 0, view.width, view.width);
  bitmap.close();
  return { square, embedding: await embed(square) };
}

function vote() {
  const votes = shown ? nearest(examples, shown.embedding) : new Map();
  for (const example of examples) example.square.classList.toggle("near", votes.has(example));
  const shares = cards.map((card) =>
    [...votes].reduce((sum, [voter, share]) => sum + (voter.card === card) * share, 0),
  );
  const winner = votes.size > 0 ? cards[shares.indexOf(Math.max(...shares))] : undefined;
  for (const [n, card] of cards.entries()) {
    card.ariaCurrent = card === winner;
    card.querySelector("progress").value = shares[n];
    card.querySelector("button").disabled = !shown;
  }
  const verdict = winner ? `This is most like “${winner.querySelector(".name").value}”. ` : "";
  status.textContent = `${verdict}Examples: ${examples.length}, embedded on ${model.backend}.`;
}

function addCard(name) {
  const card = document.getElementById("class").content.firstElementChild.cloneNode(true);
  const learn = async (sources) => {
    for (const source of sources) {
      const example = { ...(await examine(source)), card };
      examples.push(example);
      card.querySelector(".examples").append(example.square);
    }
    vote();
  };
  card.querySelector(".name").value = name;
  card.querySelector("button").onclick = reporting(() => learn([shown.square]));
  card.querySelector("[type=file]").onchange = reporting(({ target }) => learn([...target.files]));
  return document.getElementById("classes").appendChild(card);
}

function show(examined) {
  shown = examined;
  view.getContext("2d").drawImage(shown.square, 0, 0);
  vote();
}

function setCamera(stream) {
  for (const track of camera?.getTracks() ?? []) track.stop();
  camera = stream;
  document.getElementById("camera").textContent = stream ? "Stop the camera" : "Use the camera";
}

document.getElementById("file").onchange = reporting(async ({ target: { files } }) => {
  if (files.length === 0) return;
  setCamera(undefined);
  show(await examine(files[0]));
});

document.getElementById("camera").onclick = reporting(async () => {
  if (camera) return setCamera(undefined);
  const srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
  srcObject.getVideoTracks()[0].addEventListener("ended", () => setCamera(undefined));
  setCamera(srcObject);
  const video = Object.assign(document.createElement("video"), { srcObject, muted: true, playsInline: true });
  await video.play();
  while (srcObject.active) {
    const frame = await examine(video);
    if (srcObject.active) show(frame);
    await new Promise(requestAnimationFrame);
  }
});

controls.disabled = false;
status.textContent = `Ready, on ${model.backend}.`;
