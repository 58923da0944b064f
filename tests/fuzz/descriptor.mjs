// Loads and runs a js bundle under many mutations of its descriptor, each with its hash made right again. It is a
// process of its own, so that seeded.mjs sees a hang, a crash or an unhandled rejection.

import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ContentHash } from "../../runtime/src/core/hash.ts";
import { noise, tensor } from "../support/tensors.mjs";

const [folder, count] = [process.argv[2], Number(process.argv[3])];
const INPUTS = {
  x: tensor("float32", [2, 2], [1, -2, -2, 2]),
  z: tensor("float32", [1, 2], [1, 1]),
  flag: tensor("bool", [], [1]),
};
/** `undefined` takes a member out. */
const ODD_VALUES = [undefined, null, true, -1, 0, 1, 0.5, 1000, "", "constructor", [], [0], [1000], {}];

appendFileSync(join(folder, "index.js"), "export { linked, manifest };\n");
const { load, linked, manifest } = await import(pathToFileURL(join(folder, "index.js")));
const entry = manifest.backends.js.descriptor;
const original = readFileSync(join(folder, entry.name), "utf8");

// A descriptor is a program, and a changed one may rightly ask a kernel for hours of work. The kernels decline that, so
// that whatever still hangs is the runtime's own doing.
const MOST_UNITS = 100_000;
const { name: kernelFile } = manifest.backends.js.kernels;
const bounded = Object.entries(linked[kernelFile]().default).map(([name, kernel]) => [
  name,
  (operands, meta, begin, end) => {
    if (end - begin > MOST_UNITS) throw new Error(`${end - begin} units are more than this test waits for`);
    kernel(operands, meta, begin, end);
  },
]);
linked[kernelFile] = () => ({ default: Object.fromEntries(bounded) });

const shares = noise(3 * count).values();
const pick = (list) => list[Math.floor(Math.abs(shares.next().value) * list.length)];

/** Each `[holder, key]` inside a JSON value. */
function placesIn(value) {
  if (typeof value !== "object") return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

/** Puts an odd value, or one from elsewhere in the descriptor, in one place. */
function mutant() {
  const descriptor = JSON.parse(original);
  const places = placesIn(descriptor);
  const [holder, key] = pick(places);
  holder[key] = structuredClone(pick(pick([ODD_VALUES, places.map(([other, name]) => other[name])])));
  return JSON.stringify(descriptor);
}

function install(descriptor) {
  const data = new TextEncoder().encode(descriptor);
  writeFileSync(join(folder, entry.name), data);
  Object.assign(entry, { bytes: data.length, hash: new ContentHash().finish(data) });
}

async function attempt() {
  let model;
  try {
    model = await load({ backend: "js" });
    await model.run(INPUTS);
    return "ran";
  } catch (error) {
    assert.ok(error instanceof Error && error.message, `the rejection is no Error: ${error}`);
    assert.doesNotMatch(error.message, /corrupt/);
    return model ? "run refused" : "load refused";
  } finally {
    model?.dispose();
  }
}

const outcomes = new Set();
for (let round = 0; round < count; round++) {
  // The last line tells which mutation failed.
  console.error(`mutation ${round}`);
  install(mutant());
  outcomes.add(await attempt());
}

install(original);
const { y } = await (await load({ backend: "js" })).run(INPUTS);
console.log(JSON.stringify({ outcomes: [...outcomes], afterwards: [...y.data] }));
