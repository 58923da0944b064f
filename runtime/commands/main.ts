/**
 * The program runs bundles through this: `node main.mjs tasks|mistakes|serve FOLDER`. The folder is a temporary one that holds
 * the job and the script for Chromium, and takes the reply.
 */

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../src/platform.ts";
import { Host } from "./host/host.ts";
import { type CodeCheck, findMistakes } from "./mistakes.ts";
import { type ServeJob, serve } from "./serve.ts";
import type { Outcome, Task } from "./task/task.ts";
import { pack, unpack } from "./wire.ts";

const [command, workFolder = ""] = process.argv.slice(2);
const read = (name: string) => readFileSync(join(workFolder, name));

async function work(): Promise<unknown[]> {
  const host = new Host(() => read("page.js").toString());
  const outcomes: Outcome[] = [];
  try {
    if (command === "mistakes") return await findMistakes(host, unpack<CodeCheck[]>(read("job")));
    for (const task of unpack<(Task & { folder: string; inBrowser: boolean })[]>(read("job"))) {
      outcomes.push(await host.perform(task.folder, task, task.inBrowser));
    }
    return outcomes;
  } finally {
    await host.close();
  }
}

if (command === "serve") {
  const job = unpack<ServeJob>(read("job"));
  // This process took the program's place, so nobody else is left to tidy up.
  rmSync(workFolder, { recursive: true });
  await serve(job);
} else {
  const reply = await work().then(
    (outcomes) => ({ outcomes }),
    (error) => ({ error: messageOf(error) }),
  );
  writeFileSync(join(workFolder, "reply"), pack(reply));
  process.exit(0);
}
