// Hands tasks to an engine that runs agent.mjs. The agent asks for them over loopback, so no engine needs a debugger.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { listen, send, sendFile } from "../../runtime/commands/host/server.ts";
import { decodeMessage, encodeMessage } from "../../runtime/commands/task/messages.ts";
import { newFile } from "../support/program.mjs";

const PAGE = '<!doctype html><script type="module" src="/agent.mjs"></script>';
const TASK_LIMIT_MS = 240_000;
/** Engines give up on a request that waits for long. */
const WAIT_LIMIT_MS = 10_000;

const entryPoints = [join(import.meta.dirname, "agent.mjs")];
const script = buildSync({ entryPoints, bundle: true, format: "esm", write: false }).outputFiles[0].text;

export class RemoteEngine {
  /** What the engine has said that it is, and how many tasks each backend's variant has done. */
  version;
  tasksDone = new Map();
  #kind;
  #events = new EventEmitter();
  #queue = Promise.resolve();
  #session;
  #visit;

  /** `kind` is a row of engines.mjs. */
  constructor(kind) {
    this.#kind = kind;
  }

  /** As the commands' `Host.perform`, but calls may overlap. It rejects if another engine or variant did the task. */
  perform(folder, task) {
    const outcome = this.#queue.then(() => this.#perform(folder, task));
    this.#queue = outcome.catch(() => {});
    return outcome;
  }

  async close() {
    const session = this.#session;
    this.#session = undefined;
    session?.server.close();
    await session?.stop();
  }

  async #perform(folder, task) {
    this.#session ??= await this.#start();
    const id = randomUUID();
    const url = this.#kind.isBrowser ? `/${id}/index.js` : pathToFileURL(join(folder, "index.js")).href;
    const signal = AbortSignal.any([this.#session.ended, AbortSignal.timeout(TASK_LIMIT_MS)]);
    this.#visit = { id, folder, letter: encodeMessage({ id, url, task }) };
    this.#events.emit("task");
    const [{ identity, outcome }] = await once(this.#events, id, { signal }).catch(async () => {
      await this.close();
      throw new Error(`the engine gave no answer: ${signal.reason.message}`);
    });
    assert.match(identity.version, this.#kind.version);
    assert.match(identity.wording, this.#kind.wording);
    this.version = identity.version;
    if (outcome.error) return outcome;
    assert.match(outcome.variant, this.#kind.variants(task) ?? /^/);
    if (task.threads > 1 && task.backend !== "js") assert.equal(outcome.threads, task.threads);
    const path = `${outcome.backend} ${outcome.variant}`.trim();
    this.tasksDone.set(path, (this.tasksDone.get(path) ?? 0) + 1);
    return outcome;
  }

  async #start() {
    const server = await listen(0, this.#answer);
    const ending = new AbortController();
    try {
      const { child, stop } = await this.#kind.start(server.origin, newFile("agent.mjs", script));
      child.on("error", (error) => ending.abort(error));
      child.on("exit", (code, signal) => ending.abort(new Error(`it exited with ${signal ?? code}`)));
      return { server, stop, ended: ending.signal };
    } catch (error) {
      server.close();
      throw error;
    }
  }

  #answer = async (path, request, response) => {
    if (path === "/") return send(response, "page.html", PAGE);
    if (path === "/agent.mjs") return send(response, path, script);
    if (path === "/task" && request.method === "POST") {
      const answer = decodeMessage(await buffer(request));
      this.#events.emit(answer.id, answer);
      return send(response, "receipt", "");
    }
    if (path === "/task") {
      const signal = AbortSignal.timeout(WAIT_LIMIT_MS);
      if (!this.#visit?.letter) await once(this.#events, "task", { signal }).catch(() => {});
      if (request.socket.destroyed) return;
      send(response, "task", this.#visit?.letter ?? encodeMessage({}));
      delete this.#visit?.letter;
      return;
    }
    const [, id, file] = /^\/([^/]*)(\/.*)?$/s.exec(path);
    if (!file || id !== this.#visit?.id) return send(response, "refusal.txt", "No such task.", 404);
    return sendFile(this.#visit.folder, file, request, response);
  };
}
