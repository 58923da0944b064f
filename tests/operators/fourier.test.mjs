// Long transforms, which are split into short ones, against the plain sum.

import assert from "node:assert/strict";
import { testGraph } from "../support/graphs.mjs";
import { noise, tabulate } from "../support/tensors.mjs";

/** `x` gives a sample as [real, imaginary]. */
function plainSum(x, length, count, sign) {
  const turn = tabulate(length, (at) => [Math.cos, Math.sin].map((wave) => wave((sign * 2 * Math.PI * at) / length)));
  return tabulate(count, (bin) => {
    const sum = [0, 0];
    for (let at = 0; at < length; at++) {
      const [[a, b], [c, d]] = [x(at), turn[(at * bin) % length]];
      sum[0] += a * c - b * d;
      sum[1] += a * d + b * c;
    }
    return sum.map((part) => (sign > 0 ? part / length : part));
  });
}

// 1031 is a prime.
for (const { length, samples = length, parts = 2, inverse = 0, onesided = 0 } of [
  { length: 400, samples: 333, parts: 1, onesided: 1 },
  { length: 512, samples: 600, inverse: 1 },
  { length: 1031, parts: 1 },
  { length: 2062, inverse: 1 },
  { length: 375, samples: 188, inverse: 1, onesided: 1 },
]) {
  const data = noise(2 * samples * parts);
  const givesReal = inverse && onesided;
  const count = onesided && !inverse ? Math.floor(length / 2) + 1 : length;
  const expected = [0, 1].flatMap((row) => {
    const given = (at) =>
      [0, 1].map((part) => (at < samples && part < parts ? data[(row * samples + at) * parts + part] : 0));
    const x = (at) => (givesReal && 2 * at > length ? [given(length - at)[0], -given(length - at)[1]] : given(at));
    return plainSum(x, length, count, inverse ? 1 : -1).flatMap((bin) => (givesReal ? bin[0] : bin));
  });
  testGraph(
    `a transform of ${length}, inverse ${inverse}, onesided ${onesided}`,
    `g (float[rows, ${samples}, ${parts}] x) => (float[rows, ${count}, ?] y) <int64 length = {${length}}> {
      y = DFT<inverse = ${inverse}, onesided = ${onesided}>(x, length) }`,
    {
      inputs: { x: { shape: [2, samples, parts], data } },
      outputs: { y: { shape: [2, count, givesReal ? 1 : 2], data: expected } },
      atol: inverse ? 2e-6 : 5e-4,
      // The plain sum takes at least twice the square of the length.
      inspect: ({ backends }) => assert.ok(length % 1031 === 0 || backends[0].operations < 2 * length ** 2),
    },
  );
}
