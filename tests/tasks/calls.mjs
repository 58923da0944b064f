/**
 * Runs in a page too, so it refers to nothing outside itself. Gives the answer to each `[input, options]`, or its error
 * as a string. An input `{ base64 }` becomes a Blob.
 */
export async function answersOf({ url, backend, worker, method, calls }) {
  const model = await (await import(url)).load({ backend, worker, threads: 1 });
  const blobOf = ({ base64 }) => new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]);
  const plain = (value) =>
    value instanceof Float32Array ? [...value] : Array.isArray(value) ? value.map(plain) : value;
  const answers = [];
  for (const [input, options] of calls) {
    answers.push(await model[method](input?.base64 ? blobOf(input) : input, options).then(plain, String));
  }
  model.dispose();
  return answers;
}
