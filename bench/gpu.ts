/** Times webkiln's webgpu backend beside onnxruntime-web, in Node with Dawn, and checks both against ONNX Runtime. */

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../runtime/src/platform.ts";
import { type GpuMeasurement, type GpuTask, PEER_BUILDS, type PeerBuild } from "./gpu/protocol.ts";
import { bundleFolder, type CachedModel, compile, expandNames, faultOf, openModel } from "./host/models.ts";
import { startTable } from "./host/table.ts";

const USAGE = `Usage: scripts/bench-gpu [MODEL...] [options]

Times webkiln and ONNX Runtime Web on this machine's GPU, each in a new process with the driver's shader cache off.
A run includes the upload and the read-back. Of the peer's two WebGPU builds the faster counts, with graph capture.
A ratio above 1 favours webkiln. The default models are the group "gpu". A decoder is timed by the token.

  --seconds N     how long to time each (default 2)
  --turns N       time each in N processes, in turns, and take its best (default 1)
  --f16           compile with --precision f16, and allow an error of 5e-2 in place of 1e-3
  --into          have both copy each run's outputs into the same arrays
  --alone         leave the peer out
  --no-compile    use the bundles of the last run, in build/bundles

WEBKILN names the program to use in place of scripts/webkiln.`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: "string", default: "2" },
    turns: { type: "string", default: "1" },
    f16: { type: "boolean" },
    into: { type: "boolean" },
    alone: { type: "boolean" },
    "no-compile": { type: "boolean" },
    help: { type: "boolean" },
  },
});
const PRECISION = options.f16 ? "f16" : "f32";
const TOLERANCE = options.f16 ? 5e-2 : 1e-3;
const HEADINGS = ["webkiln ms", "peer ms", "ratio", "cold ms", "peer cold", "ratio", "dispatches", "peer's", "error"];

function measure(contender: GpuTask["contender"], model: CachedModel, bundle: string): GpuMeasurement {
  const task: GpuTask = {
    contender,
    model,
    bundle,
    seconds: Number(options.seconds),
    reusesOutputs: Boolean(options.into),
  };
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [...process.execArgv, join(import.meta.dirname, "gpu/contender.ts"), JSON.stringify(task)],
    { encoding: "utf8", env: { ...process.env, __GL_SHADER_DISK_CACHE: "0", MESA_SHADER_CACHE_DISABLE: "true" } },
  );
  if (status !== 0) throw new Error(`${contender} did not finish: ${stderr.trim().slice(-600)}`);
  const measurement: GpuMeasurement = JSON.parse(stdout.slice(stdout.lastIndexOf("\n")));
  const fault = faultOf({ ...model, tolerance: Math.max(model.tolerance, TOLERANCE) }, measurement);
  if (fault) throw new Error(`${contender} is wrong: ${fault}`);
  if (measurement.agreedTokens < (model.generation?.tokens.length ?? 0))
    throw new Error(`${contender} is wrong: token ${measurement.agreedTokens} differs`);
  return { ...measurement, runMs: measurement.runMs / (model.generation?.tokens.length ?? 1) };
}

/** The best run and the best cold start among the builds that work. */
function measurePeer(model: CachedModel): (GpuMeasurement & { build: PeerBuild }) | undefined {
  const builds = (Object.keys(PEER_BUILDS) as PeerBuild[]).flatMap((build) => {
    try {
      return [{ ...measure(build, model, ""), build }];
    } catch (error) {
      console.log(`${model.name}: ${messageOf(error)}`);
      return [];
    }
  });
  const [fastest] = builds.sort((a, b) => a.runMs - b.runMs);
  return fastest && { ...fastest, coldMs: Math.min(...builds.map(({ coldMs }) => coldMs)) };
}

const better = (a: GpuMeasurement, b: GpuMeasurement): GpuMeasurement => ({
  ...a,
  runMs: Math.min(a.runMs, b.runMs),
  coldMs: Math.min(a.coldMs, b.coldMs),
});

function main(names: string[]): boolean {
  const printRow = startTable(names, HEADINGS);
  const adapters = new Set<string>();
  let allRight = true;
  for (const name of names) {
    try {
      const model = openModel(name);
      const bundle = bundleFolder(model, `gpu-${PRECISION}`);
      if (!options["no-compile"]) compile(model, bundle, ["--backend", "webgpu", "--precision", PRECISION]);
      let ours = measure("webkiln", model, bundle);
      let peer = options.alone ? undefined : measurePeer(model);
      for (let turn = 1; turn < Number(options.turns); turn++) {
        ours = better(ours, measure("webkiln", model, bundle));
        peer &&= { ...better(peer, measure(peer.build, model, "")), build: peer.build };
      }
      const beside = (figure: "runMs" | "coldMs", digits: number) => [
        ours[figure].toFixed(digits),
        peer?.[figure].toFixed(digits) ?? "",
        peer ? `${(peer[figure] / ours[figure]).toFixed(2)}x` : "",
      ];
      const dispatches = [`${ours.dispatches}`, `${peer?.dispatches ?? ""}`];
      printRow(name, [...beside("runMs", 2), ...beside("coldMs", 0), ...dispatches, ours.error.toExponential(0)]);
      adapters.add(ours.adapter);
    } catch (error) {
      allRight = false;
      console.log(`${name} failed: ${messageOf(error)}`);
    }
  }
  console.log([...adapters].join("; "));
  return allRight;
}

if (options.help || !(Number(options.seconds) >= 0)) {
  console.log(USAGE);
  process.exitCode = options.help ? 0 : 2;
} else {
  process.exitCode = main(expandNames(positionals.length > 0 ? positionals : ["gpu"])) ? 0 : 1;
}
