// A model that doubles two numbers, with no more of the API than a bundle of the first release offers.

const port = (name) => ({ name, dtype: "float32", shape: [2] });

export const load = async () => ({
  backend: "js",
  variant: "js",
  threads: 1,
  inputs: [port("x")],
  outputs: [port("y")],
  run: async ({ x }) => ({ y: { dtype: "float32", shape: [2], data: x.data.map((value) => 2 * value) } }),
  profile: async () => [{ id: 0, calls: 1, milliseconds: 1, operations: 2 }],
  reset() {},
  dispose() {},
});
