// ConvGrad against PyTorch's autograd, on every backend.

import { execFileSync } from "node:child_process";
import { BACKENDS } from "../support/backends.mjs";
import { testGraph } from "../support/graphs.mjs";
import { ROOT } from "../support/program.mjs";

const RECORD = `root=$PWD; source scripts/lib/setup.sh
"$(environment_of "$root/bench/environment.yml")/bin/python" tests/real/conv_gradients.py`;
const cases = JSON.parse(execFileSync("bash", ["-ec", RECORD], { cwd: ROOT, encoding: "utf8", maxBuffer: 1 << 28 }));

const backends = process.env.WEBKILN_BACKENDS ? BACKENDS : [...new Set([...BACKENDS, "native"])];
const ports = (tensors) => Object.entries(tensors).map(([name, { shape }]) => `float[${shape}] ${name}`);

for (const { name, attributes, inputs, outputs } of cases) {
  const settings = Object.entries(attributes).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  const model = `<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
    g (${ports(inputs)}) => (${ports(outputs)}) { dx, dw, db = com.microsoft.ConvGrad<${settings}>(dy, x, w) }`;
  testGraph(`ConvGrad, ${name}: ${settings.join(", ")}`, model, { backends, inputs, outputs });
}
