/** The program behind scripts/bench-tasks. */

import { execFileSync } from "node:child_process";
import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { runTask, versionOf } from "./host/browser.ts";
import { bundleFolder, modelFolder, PROGRAM } from "./host/models.ts";
import { startTable } from "./host/table.ts";
import type { MethodFigures, MethodTask } from "./protocol.ts";

const USAGE = `Usage: scripts/bench-tasks [ROW...] [--runs N]

Times embed() on 32 sentences and transcribe() on 10 seconds of speech, beside transformers.js on the same files: wasm,
one thread, taking turns, each time in a new Chromium. The rows are embed, embed-quantized, transcribe and transcribe-quantized.`;

const SOURCES = { embed: "hf:Xenova/all-MiniLM-L6-v2", transcribe: "hf:Xenova/whisper-tiny" };
const ROWS = Object.keys(SOURCES).flatMap((method) => [method, `${method}-quantized`]);

const WORDS =
  `The potter wedged the clay, threw a wide bowl on the wheel and left it under a cloth to dry slowly, because
a rim that dries before the foot will crack long before the kiln has a chance to turn it into something hard and lasting
that someone can eat from`.split(/\s/);
/** From 4 to 40 words, and more of the short ones, as in most text. */
const TEXTS = Array.from({ length: 32 }, (_, at) => {
  const length = 4 + Math.round(36 * (((at * 11 + 16) % 32) / 31) ** 2);
  return WORDS.slice(at % 8, (at % 8) + length).join(" ");
});

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "3" }, help: { type: "boolean" } },
});

const webkiln = (words: string[]) => JSON.parse(execFileSync(PROGRAM, [...words, "--json"], { encoding: "utf8" }));

/** Rounding to 8 bits makes the two libraries' answers differ a little. */
function requireAgreement(row: string, ours: MethodFigures["answer"], theirs: MethodFigures["answer"]): void {
  const isQuantized = row.endsWith("quantized");
  if (typeof ours === "string" || typeof theirs === "string") {
    const [a, b] = [ours, theirs].map((text) => `${text}`.toLowerCase().match(/\w+/g) ?? ([] as string[]));
    const shared = a.filter((word) => b.includes(word)).length / Math.max(a.length, b.length);
    if (!(shared >= (isQuantized ? 0.8 : 1)))
      throw new Error(`${row}: webkiln heard "${ours}", and the peer "${theirs}"`);
    return;
  }
  const cosine = Math.min(...ours.map((vector, at) => vector.reduce((sum, x, i) => sum + x * theirs[at][i], 0)));
  if (!(cosine >= (isQuantized ? 0.98 : 0.99999))) throw new Error(`${row}: the vectors' least cosine is ${cosine}`);
}

async function cellsOf(row: string): Promise<string[]> {
  const method = row.split("-")[0] as MethodTask["method"];
  const isQuantized = row.endsWith("quantized");
  const bundle = bundleFolder({ name: row }, "tasks");
  const variant = isQuantized ? ["--variant", "quantized"] : [];
  const { source, backends } = webkiln(["compile", SOURCES[method], "-o", bundle, "--backend", "wasm", ...variant]);
  const model: string = webkiln(["download", source]).folder;
  const folders = {
    bundle,
    model,
    onnx: join(model, "onnx"),
    ...(method === "transcribe" && { recordings: modelFolder("transcribe-tiny") }),
  };
  const figures: Record<MethodTask["library"], MethodFigures[]> = { webkiln: [], "transformers.js": [] };
  for (let turn = 0; turn < 2 * Number(options.runs); turn++) {
    const library = turn % 2 ? "transformers.js" : "webkiln";
    const task: MethodTask = { library, method, isQuantized, texts: TEXTS, runs: 2 };
    figures[library].push(...(await runTask<MethodFigures>("chromium", task, folders, "methods.ts")));
  }
  const [ours, theirs] = Object.values(figures);
  requireAgreement(row, ours[0].answer, theirs[0].answer);
  const compared = (name: "runMs" | "firstMs") => {
    const [own, peer] = [ours, theirs].map((all) => Math.min(...all.map((it) => it[name])));
    return [own.toFixed(0), peer.toFixed(0), `${(peer / own).toFixed(2)}x`];
  };
  const files: { role: string; gzipBytes: number }[] = backends[0].files;
  const code = files.reduce((sum, { role, gzipBytes }) => sum + (role.startsWith("tokenizer") ? 0 : gzipBytes), 0);
  return [...compared("runMs"), ...compared("firstMs"), (code / 1000).toFixed(1)];
}

if (options.help || !(Number(options.runs) >= 1) || !positionals.every((row) => ROWS.includes(row))) {
  console.log(USAGE);
  process.exitCode = options.help ? 0 : 2;
} else {
  console.log(`${cpus()[0].model}; ${versionOf("chromium")}; best of ${options.runs}`);
  const printRow = startTable(ROWS, ["run, ms", "peer", "ratio", "first, ms", "peer", "ratio", "code, KB"]);
  for (const row of positionals.length ? positionals : ROWS) printRow(row, await cellsOf(row));
}
