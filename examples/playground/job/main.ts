/** The worker that does one job: it compiles a model and tries each backend. The page cancels a job by ending it. */

import { compile } from "webkiln";
import { messageOf } from "../../../runtime/src/platform.ts";
import { ConfinedWorker } from "../confined-worker.ts";
import type { Job, News } from "../messages.ts";
import { tryBackends } from "./trials.ts";
import { zipOf } from "./zip.ts";

// The compiler's own worker sees the model too.
globalThis.Worker = ConfinedWorker;

const tell = (news: News) => postMessage(news);

async function perform({ model, neighbours, flags }: Job): Promise<void> {
  const start = performance.now();
  const bundle = await compile(model, {
    ...flags,
    files: neighbours,
    onProgress: (progress) => tell({ kind: "progress", progress }),
  });
  const compileMs = performance.now() - start;
  tell({ kind: "compiled", summary: bundle.summary, warnings: bundle.warnings, zip: zipOf(bundle.files), compileMs });
  await tryBackends(bundle, (backend, trial) => tell({ kind: "trial", backend, trial }));
}

addEventListener("message", ({ data }: MessageEvent<Job>) => {
  perform(data).then(
    () => tell({ kind: "done" }),
    (error) => tell({ kind: "failed", message: messageOf(error) }),
  );
});
