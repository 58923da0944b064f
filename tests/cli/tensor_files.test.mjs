// The .pb files that run, check and bench read. ONNX's own library writes them.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readTensorFile } from "../../runtime/commands/tensors/inputs.ts";
import { execute, newFile, newFolder } from "../support/program.mjs";

/** By ONNX's name: ours, and three values that the type holds exactly. */
const TYPES = {
  FLOAT: ["float32", [0.5, -3, 2 ** 100]],
  DOUBLE: ["float64", [0.1, -3, 1e300]],
  FLOAT16: ["float16", [0.5, -65504, 2 ** -24]],
  BFLOAT16: ["bfloat16", [0.5, -3, 2 ** 100]],
  BOOL: ["bool", [1, 0, 1]],
  INT4: ["int4", [-8, 7, -1]],
  UINT4: ["uint4", [15, 0, 8]],
  INT8: ["int8", [-128, 127, -1]],
  UINT8: ["uint8", [255, 0, 128]],
  INT16: ["int16", [-32768, 32767, -1]],
  UINT16: ["uint16", [65535, 0, 32768]],
  INT32: ["int32", [-(2 ** 31), 2 ** 31 - 1, -1]],
  UINT32: ["uint32", [2 ** 32 - 1, 0, 2 ** 31]],
  INT64: ["int64", [-(2n ** 63n), 2n ** 63n - 1n, -1n]],
  UINT64: ["uint64", [2n ** 64n - 1n, 0n, 2n ** 63n]],
};

const WRITE = `
import numpy, onnx
from onnx import helper, numpy_helper
for name, values in [${Object.entries(TYPES).map(([name, [, values]]) => `("${name}", [${values}])`)}]:
    code = getattr(onnx.TensorProto, name)
    array = numpy.array(values, helper.tensor_dtype_to_np_dtype(code))
    onnx.save_tensor(helper.make_tensor("t", code, [1, 3], array), f"{name}.listed.pb")
    onnx.save_tensor(numpy_helper.from_array(array.reshape(1, 3), "t"), f"{name}.raw.pb")
open("data.bin", "wb").write(bytes([9, 9, 1, 2, 3, 9]))
for name, location in ("beside", "data.bin"), ("outside", "../data.bin"):
    tensor = onnx.TensorProto(data_type=onnx.TensorProto.UINT8, dims=[3], data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="offset", value="2")
    onnx.save_tensor(tensor, f"{name}.pb")
onnx.save_tensor(onnx.TensorProto(data_type=onnx.TensorProto.FLOAT, dims=[2**30], float_data=[1]), "short.pb")
onnx.save_tensor(onnx.TensorProto(data_type=onnx.TensorProto.COMPLEX64, float_data=[1, 2]), "complex.pb")
`;
const cwd = newFolder();
assert.equal((await execute("python", ["-c", WRITE], { cwd })).stderr, "");

test("each element type is read, as raw bytes and as a list", () => {
  for (const [name, [dtype, values]] of Object.entries(TYPES)) {
    for (const form of ["raw", "listed"]) {
      const { data, ...rest } = readTensorFile(join(cwd, `${name}.${form}.pb`));
      assert.deepEqual([rest, [...data]], [{ name: "t", dtype, shape: [1, 3] }, values], `${name} ${form}`);
    }
  }
  assert.deepEqual([...readTensorFile(join(cwd, "beside.pb")).data], [1, 2, 3]);
});

test("a file that holds no such tensor is refused as a usage error, by name", () => {
  writeFileSync(join(cwd, "../data.bin"), "secret");
  const refusals = [
    [join(cwd, "outside.pb"), /outside\.pb.*outside the tensor's folder/],
    [join(cwd, "short.pb"), /short\.pb.*holds 1 values, but its shape \[1073741824\] needs/],
    [join(cwd, "complex.pb"), /complex\.pb.*not supported/],
    [newFile("cut.pb", readFileSync(join(cwd, "FLOAT.raw.pb")).subarray(0, -2)), /cut\.pb is truncated/],
    [newFile("lfs.pb", "version https://git-lfs.github.com/spec/v1\n"), /lfs\.pb is a Git LFS pointer/],
  ];
  for (const [path, message] of refusals) assert.throws(() => readTensorFile(path), { message, exitCode: 2 });
});
