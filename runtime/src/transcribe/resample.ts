/** Band-limited interpolation by a sinc in a Hann window, with the width and cut-off that torchaudio gives it. */

const ZERO_CROSSINGS = 6;
const ROLL_OFF = 0.99;

const greatestDivisor = (a: number, b: number): number => (b ? greatestDivisor(b, a % b) : a);

/** Both rates are whole numbers. */
export function resample(samples: Float32Array, from: number, to: number): Float32Array {
  if (from === to) return samples;
  const divisor = greatestDivisor(from, to);
  const [step, phases] = [from / divisor, to / divisor];
  const cutOff = ROLL_OFF * Math.min(1, to / from);
  const reach = Math.ceil(ZERO_CROSSINGS / cutOff);
  const weightAt = (distance: number) => {
    const angle = Math.PI * Math.min(Math.abs(distance * cutOff), ZERO_CROSSINGS);
    return cutOff * (angle ? Math.sin(angle) / angle : 1) * Math.cos(angle / ZERO_CROSSINGS / 2) ** 2;
  };

  const result = new Float32Array(Math.ceil((samples.length * phases) / step));
  // Outputs that are `phases` apart lie alike between their inputs, so they share their weights.
  for (let phase = 0; phase < Math.min(phases, result.length); phase++) {
    const centre = (phase * step) / phases;
    const start = Math.floor(centre) - reach;
    const weights = Float64Array.from({ length: 2 * reach + 2 }, (_, tap) => weightAt(start + tap - centre));
    for (let at = phase, first = start; at < result.length; at += phases, first += step) {
      let sum = 0;
      const end = Math.min(weights.length, samples.length - first);
      for (let tap = Math.max(-first, 0); tap < end; tap++) sum += samples[first + tap] * weights[tap];
      result[at] = sum;
    }
  }
  return result;
}
