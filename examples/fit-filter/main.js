import { draw, filtered, makePicture } from "./pictures.js";

const $ = (id) => document.getElementById(id);

const STEPS = 120;
/** Each gives the weight at an offset from the filter's centre. */
const HIDDEN = {
  Edges: (x, y) => (Math.abs(y) < 2 ? Math.sign(x) * 0.1 : 0),
  Blur: () => 0.04,
  Streak: (x, y) => (x === y ? 0.2 : 0),
};

const { load } = await import("./model/index.js").catch((cause) => {
  throw new Error("Compile the model first: webkiln compile step.onnxtxt -o model", { cause });
});
// Compare the backends with ?backend=js, webgl or webgpu.
const model = await load({ backend: new URLSearchParams(location.search).get("backend") ?? undefined });
const image = makePicture();
const cells = Array.from({ length: 25 }, () => $("filter").appendChild(document.createElement("span")));

function showFilter(filter) {
  for (const [tap, cell] of cells.entries()) {
    cell.textContent = (Math.round(100 * filter[tap]) / 100 || 0).toFixed(2);
    cell.style.background = `hsl(${filter[tap] < 0 ? 215 : 20} 85% 55% / ${4 * Math.abs(filter[tap])})`;
  }
}

let latest = 0;
async function fitTo(name) {
  const turn = ++latest;
  const hidden = cells.map((_, tap) => HIDDEN[name]((tap % 5) - 2, Math.floor(tap / 5) - 2));
  const target = filtered(image, hidden);
  draw($("target"), target);
  let filter = new Float32Array(25);
  let velocity = new Float32Array(25);
  for (let step = 1; step <= STEPS; step++) {
    const { guess, loss, next_filter, next_velocity } = await model.run({ image, target, filter, velocity });
    await new Promise(requestAnimationFrame);
    if (turn !== latest) return;
    [filter, velocity] = [next_filter.data, next_velocity.data];
    draw($("guess"), guess.data);
    showFilter(filter);
    const progress = step < STEPS ? `Step ${step} of ${STEPS}` : `${name} fitted in ${STEPS} steps`;
    $("status").textContent = `${progress} on ${model.backend}. Mean squared error: ${loss.data[0].toExponential(1)}`;
  }
}

for (const name of Object.keys(HIDDEN)) {
  const button = $("choices").appendChild(document.createElement("button"));
  button.textContent = name;
  button.addEventListener("click", () => fitTo(name));
}
draw($("image"), image);
showFilter(new Float32Array(25));
$("status").textContent = `Ready, on ${model.backend}. Choose a filter to hide.`;
