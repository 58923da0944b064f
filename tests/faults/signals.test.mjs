// Spectra, as speech models use them.

import { testGraph } from "../support/graphs.mjs";

const { PI } = Math;

// The nodes are PyTorch's export of `torch.stft(x).angle()`. The frames' spectra are [-4, 0, 0] and [2, 2 + 2i, -2].
testGraph(
  "the phase of a real bin is PyTorch's, and that of an empty bin is a number",
  `g (float[1, 8] x) => (float[1, 2, 3] phase, bool[1, 2, 3] lost)
     <int64 four = {4}, int64 first = {0}, int64 second = {1}, float zero = {0}, float pi = {3.14159265}> {
    spectra = STFT(x, four, , four)
    real = Gather<axis = 3>(spectra, first)
    imaginary = Gather<axis = 3>(spectra, second)
    slope = Div(imaginary, real)
    acute = Atan(slope)
    above = Greater(imaginary, zero)
    up = Add(acute, pi)
    down = Sub(acute, pi)
    turned = Where(above, up, down)
    left = Less(real, zero)
    angle = Where(left, turned, acute)
    lost = IsNaN(angle)
    empty = Equal(real, zero)
    phase = Where(empty, zero, angle)
  }`,
  {
    inputs: { x: [-1, -1, -1, -1, 1, 0, -1, 2] },
    outputs: { phase: [PI, 0, 0, 0, PI / 4, PI], lost: [0, 0, 0, 0, 0, 0] },
  },
);
