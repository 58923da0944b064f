import assert from "node:assert/strict";
import { test } from "node:test";
import { floatJson, toJson } from "../../runtime/commands/json.ts";

test("the commands' JSON is JSON.stringify's, with exact integers and whole floats", () => {
  const plain = { 'a"\n': [1.5, null, undefined, Number.NaN, [], {}, [{ b: "\ud800é" }]], absent: undefined, c: true };
  for (const indent of [0, 2]) assert.equal(toJson(plain, indent), JSON.stringify(plain, null, indent));
  const numbers = [2n ** 64n - 1n, ...[11, -0, 0.5, 1e21].map(floatJson)];
  assert.equal(toJson(numbers, 0), "[18446744073709551615,11.0,-0.0,0.5,1e+21]");
});
