// A loopback web site that can misbehave on request, and that runs a function in whichever browser visits it.

import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { ISOLATED, listen, send } from "../../../runtime/commands/host/server.ts";
import { denseInput } from "./models.mjs";

export { ISOLATED };

/** Runs in the page. */
async function report(scenario, argument) {
  const outcome = { warnings: [], violations: [], unhandled: [] };
  console.warn = (message) => outcome.warnings.push(message);
  addEventListener("securitypolicyviolation", (event) => outcome.violations.push(event.blockedURI));
  addEventListener("unhandledrejection", (event) => outcome.unhandled.push(String(event.reason)));
  try {
    outcome.value = await scenario(argument);
  } catch (error) {
    outcome.error = `${error.name}: ${error.message}`;
  }
  await fetch("/outcome", { method: "POST", body: JSON.stringify(outcome) });
}

export class Site {
  /** The path of each file that has been asked for, in order. */
  requests = [];
  /** Given (path, contents, response), it may answer in the site's place, and then returns true. */
  interfere = () => false;
  /** How long a scenario may take. */
  patienceMs = 120_000;
  #events = new EventEmitter();
  #script = "";

  /** Serves `folder` until the test ends. */
  static async start(test, folder, headers = {}) {
    const site = new Site();
    const answer = (path, request, response) => site.#answer(folder, path, request, response);
    const server = await listen(0, answer, { "Cache-Control": "no-store", ...headers });
    test.after(server.close);
    site.origin = server.origin;
    return site;
  }

  /** Resolves to `{ value | error, warnings, violations, unhandled }`. The scenario may call `denseInput`. */
  async run(browser, scenario, argument) {
    this.#script = `${denseInput}\n(${report})(${scenario}, ${JSON.stringify(argument)});`;
    const outcome = once(this.#events, "outcome", { signal: AbortSignal.timeout(this.patienceMs) });
    const leave = await browser.visit(`${this.origin}/scenario.html`);
    try {
      return (await outcome)[0];
    } finally {
      await leave();
    }
  }

  async #answer(folder, path, request, response) {
    const give = (contents) => send(response, path, contents);
    if (path === "/scenario.html") return give('<!doctype html><script type="module" src="/scenario.js"></script>');
    if (path === "/scenario.js") return give(this.#script);
    if (path === "/outcome") {
      this.#events.emit("outcome", JSON.parse(await text(request)));
      return give("");
    }
    if (!extname(path) || !existsSync(join(folder, path))) return response.writeHead(404).end();
    this.requests.push(path);
    const contents = readFileSync(join(folder, path));
    if (!this.interfere(path, contents, response)) give(contents);
  }
}
