// A sample of ONNX's conformance cases that holds every operator. scripts/conformance runs them all.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { BACKENDS, closeBrowser } from "../support/backends.mjs";
import { allCases, coveringSample } from "./cases.mjs";
import { complaint, runCase } from "./sweep.mjs";

after(closeBrowser);

const cases = allCases();

test("the onnx package has the cases", () => {
  assert.ok(cases.filter(({ suite }) => suite === "node").length >= 1963);
});

for (const testCase of coveringSample(cases)) {
  test(`${testCase.name} on ${BACKENDS.join(", ")}`, async () => {
    const results = await runCase(testCase, BACKENDS);
    const complaints = BACKENDS.map((backend) => [backend, complaint(testCase, backend, results[backend])]);
    assert.deepEqual(Object.fromEntries(complaints.filter(([, text]) => text)), {});
  });
}
