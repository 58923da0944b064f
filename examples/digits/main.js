import { frame, watchPad } from "./draw.js";

const $ = (id) => document.getElementById(id);

const { load } = await import("./model/index.js").catch((cause) => {
  throw new Error("Compile the model first: webkiln compile digits.onnx -o model", { cause });
});
// Compare the backends with ?backend=js, webgl or webgpu. A model this small gains nothing from a GPU.
const model = await load({ backend: new URLSearchParams(location.search).get("backend") ?? ["wasm", "js"] });
const backend =
  model.backend === "wasm" ? `wasm (${model.variant === "relaxed" ? "relaxed" : "plain"} SIMD)` : model.backend;

const rows = Array.from({ length: 10 }, (_, digit) => {
  const row = $("scores").appendChild(document.createElement("li"));
  row.innerHTML = `${digit}<div class="bar"></div><span></span>`;
  return row;
});

function show(probabilities) {
  $("answer").value = probabilities ? probabilities.indexOf(Math.max(...probabilities)) : "?";
  for (const [digit, row] of rows.entries()) {
    const share = `${Math.round(100 * (probabilities?.[digit] ?? 0))}%`;
    row.style.setProperty("--share", share);
    row.lastChild.textContent = share;
  }
}

let latest = 0;
const clear = watchPad($("pad"), async (strokes) => {
  const turn = ++latest;
  const image = frame(strokes, $("seen"));
  const start = performance.now();
  const { probabilities } = await model.run({ image });
  if (turn !== latest) return;
  show(strokes.length > 0 ? probabilities.data : undefined);
  $("status").textContent = `Ran on ${backend} in ${(performance.now() - start).toFixed(2)} ms.`;
});
$("clear").addEventListener("click", clear);
show();
$("status").textContent = `Ready, on ${backend}.`;
