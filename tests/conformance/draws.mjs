// Judges the cases of random operators, whose recorded outputs are the draws of NumPy's generator, by their distribution.

/** How often such a case is run. */
export const DRAW_COUNT = 300;

/** By Hoeffding's inequality, a right generator strays this far from its mean once in 10^10 times. */
const allowance = (count) => Math.sqrt(Math.log(2e10) / (2 * count));

/** For each element: its chance of a hit, and what it is on a hit. A miss is 0. */
function expectations({ operators }, inputs) {
  const [first, ratio] = Object.values(inputs).map(({ data }) => Array.from(data, Number));
  // ONNX expands Bernoulli as `draw > p`, against the operator's own definition, and that graph hits with 1 - p.
  if (operators.includes("Greater")) return first.map((miss) => ({ chance: 1 - miss, hit: 1 }));
  if (!operators.includes("Dropout")) return first.map((chance) => ({ chance, hit: 1 }));
  return first.map((value) => ({ chance: 1 - ratio[0], hit: value / (1 - ratio[0]) }));
}

/** What is wrong with `draws`, the outputs of many runs on `inputs`, or undefined. */
export function distributionProblem(testCase, inputs, draws) {
  const elements = expectations(testCase, inputs);
  let surplus = 0;
  for (const [at, { chance, hit }] of elements.entries()) {
    let hits = 0;
    for (const outputs of draws) {
      const [value, mask] = Object.values(outputs).map(({ data }) => Number(data[at]));
      if (value !== 0 && !(Math.abs(value - hit) <= 1e-3 * Math.abs(hit))) return `element ${at} is ${value}`;
      if (mask !== undefined && mask !== Number(value !== 0)) return `the mask disagrees at element ${at}`;
      hits += Number(value !== 0);
    }
    const rate = hits / draws.length;
    if (Math.abs(rate - chance) > allowance(draws.length)) return `element ${at} hits at ${rate}, not ${chance}`;
    surplus += (rate - chance) / elements.length;
  }
  if (Math.abs(surplus) > allowance(draws.length * elements.length)) return `the rate of hits is off by ${surplus}`;
  return undefined;
}
