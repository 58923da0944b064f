// The tests behind scripts/engines. Each model is compiled once, for all the parts that the arguments name.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { after, describe, test } from "node:test";
import { ENGINES } from "./engines.mjs";
import { allModels } from "./models.mjs";
import { RemoteEngine } from "./remote.mjs";
import { shadersOf, VALIDATORS, validate } from "./shaders.mjs";

/** Enough that the compiler and the engines keep two cores busy. */
const MODELS_AT_ONCE = 3;

const [filter, ...parts] = process.argv.slice(2);
const engines = new Map(parts.filter((name) => name in ENGINES).map((name) => [name, new RemoteEngine(ENGINES[name])]));
const validators = parts.includes("shaders") ? Object.keys(VALIDATORS) : [];
const validated = new Map(validators.map((backend) => [backend, 0]));
after(() => Promise.all([...engines.values()].map((engine) => engine.close())));

/** Each has a name, the backend that it needs, and a test of a model's bundle. */
const checks = [
  ...[...engines].flatMap(([name, engine]) =>
    ENGINES[name].ways.map(({ backend, ...settings }) => ({
      name: `${name}, ${backend}${settings.relaxedSimd === false ? " with plain SIMD" : ""}`,
      backend,
      run: (model, bundle) => model.check(bundle, backend, { ...settings, engine }),
    })),
  ),
  ...validators.map((backend) => ({
    name: VALIDATORS[backend].program,
    backend,
    async run(_, { folder }) {
      const count = await validate(backend, shadersOf(folder, backend));
      validated.set(backend, validated.get(backend) + count);
    },
  })),
];

const models = (await allModels()).filter(({ name }) => new RegExp(filter).test(name));

describe("models", { concurrency: MODELS_AT_ONCE }, () => {
  for (const model of models) {
    const due = checks.filter(({ backend }) => model.backends.includes(backend));
    const backends = [...new Set(due.map(({ backend }) => backend))];
    if (due.length === 0) continue;
    test(model.name, { concurrency: true }, async (context) => {
      const bundle = await model.compile(backends, backends.includes("native") ? ["--native-arch", "arm64"] : []);
      await Promise.all(due.map(({ name, run }) => context.test(name, () => run(model, bundle))));
      rmSync(bundle.folder, { recursive: true });
    });
  }
});

for (const [name, engine] of engines) {
  test(`${name} ran each of its backends`, (context) => {
    context.diagnostic(engine.version);
    for (const [path, count] of engine.tasksDone) context.diagnostic(`${path}: ${count} models`);
    const ran = new Set([...engine.tasksDone.keys()].map((path) => path.split(" ")[0]));
    assert.deepEqual(ran, new Set(ENGINES[name].ways.map(({ backend }) => backend)));
  });
}

for (const backend of validators) {
  test(`${VALIDATORS[backend].program} read shaders, and refuses a wrong one`, async (context) => {
    context.diagnostic(`${validated.get(backend)} shaders`);
    assert.ok(validated.get(backend) > 0);
    await assert.rejects(validate(backend, ["not a shader"]), /refuses a shader/);
  });
}
