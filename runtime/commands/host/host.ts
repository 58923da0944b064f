/** Does tasks in this process or in one Chromium, which starts when a task first needs it. */

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import type { Browser, Page } from "puppeteer-core";
import { messageOf } from "../../src/platform.ts";
import type { Mistake, ShaderCheck } from "../pages/shaders.ts";
import { decodeMessage, encodeMessage } from "../task/messages.ts";
import { type Outcome, perform, type Task } from "../task/task.ts";
import { launchChromium } from "./browsers.ts";
import { type Handler, listen, type Server, send, sendFile } from "./server.ts";

/** A page keeps every module that it has imported, so it is replaced after this many tasks. */
const TASKS_A_TAB = 100;

/** One task's place on the server. Its address is random, so other users of the machine cannot read the bundle. */
interface Visit {
  folder: string;
  task: Task;
  outcome?: Outcome;
}

/** A page that crashes answers nothing. */
function evaluate(tab: Page, expression: string): Promise<unknown> {
  return new Promise((resolve, reject) => {
    tab.once("error", () => reject(new Error("the page crashed, perhaps for lack of memory")));
    tab.evaluate(expression).then(resolve, reject);
  }).finally(() => tab.off("error"));
}

export class Host {
  readonly #pageScript: () => string;
  readonly #visits = new Map<string, Visit>();
  #browser: Promise<{ chromium: Browser; server: Server }> | undefined;
  #tab: Page | undefined;
  #tasksDone = 0;

  /** `pageScript` gives pages/task.ts as one JavaScript module. */
  constructor(pageScript: () => string) {
    this.#pageScript = pageScript;
  }

  /** Does one task at a time on the bundle in `folder`. It rejects only if Chromium cannot start. */
  async perform(folder: string, task: Task, inBrowser: boolean): Promise<Outcome> {
    if (!inBrowser) return perform(pathToFileURL(join(folder, "index.js")).href, task);

    const tab = await this.#nextTab();
    const id = randomUUID();
    const visit: Visit = { folder, task };
    this.#visits.set(id, visit);
    try {
      await evaluate(tab, `import("/page.js").then((page) => page.performFrom("/${id}", "/${id}/index.js"))`);
      return visit.outcome ?? { error: "the page sent no outcome" };
    } catch (error) {
      await this.#dropTab();
      return { error: messageOf(error) };
    } finally {
      this.#visits.delete(id);
    }
  }

  async checkShader(check: ShaderCheck): Promise<Mistake | null> {
    const tab = await this.#nextTab();
    const call = `import("/page.js").then((page) => page.checkShader(${JSON.stringify(check)}))`;
    return (await evaluate(tab, call)) as Mistake | null;
  }

  async close(): Promise<void> {
    const browser = await this.#browser?.catch(() => undefined);
    this.#browser = undefined;
    this.#tab = undefined;
    await browser?.chromium.close();
    browser?.server.close();
  }

  async #nextTab(): Promise<Page> {
    this.#browser ??= this.#startBrowser();
    const { chromium, server } = await this.#browser;
    if (++this.#tasksDone % TASKS_A_TAB === 0) await this.#dropTab();
    if (!this.#tab) {
      const tab = await chromium.newPage();
      await tab.goto(server.origin, { timeout: 0 });
      this.#tab = tab;
    }
    return this.#tab;
  }

  async #startBrowser() {
    const chromium = await launchChromium();
    return { chromium, server: await listen(0, this.#answer) };
  }

  async #dropTab(): Promise<void> {
    await this.#tab?.close().catch(() => {});
    this.#tab = undefined;
  }

  readonly #answer: Handler = async (path, request, response) => {
    if (path === "/page.js") return send(response, path, this.#pageScript());
    const [, id = "", file] = /^\/([^/]*)(\/.*)?$/s.exec(path) ?? [];
    const visit = this.#visits.get(id);
    if (!visit) return send(response, "blank.html", "<!doctype html>", path === "/" ? 200 : 404);
    if (file) return sendFile(visit.folder, file, request, response);
    if (request.method === "GET") return send(response, "task", encodeMessage(visit.task));
    visit.outcome = decodeMessage(await buffer(request));
    send(response, "receipt", "");
  };
}
