/** What a command is, and what it is given. */

import type { Options } from "./arguments/options.ts";
import type { Arguments, Syntax } from "./arguments/syntax.ts";
import type { Compiler } from "./compiler.ts";
import type { Host } from "./host/host.ts";

/** The files that the commands send to browsers: the bundled scripts of pages/, and templates/pages. */
export const ASSETS = ["task.js", "serve.js", "page.html", "page.css"] as const;

/** What differs between the ways in which webkiln is installed. */
export interface Installation {
  compiler: Compiler;
  asset(name: (typeof ASSETS)[number]): string;
}

export interface Context extends Installation {
  /** Runs bundles. It is closed when the command ends. */
  host: Host;
}

/** Exit codes beside those of `Fault`. */
export const Verdict = { done: 0, checkFailed: 1 } as const;

export interface Command<Table extends Options = Options> extends Syntax<Table> {
  perform(given: Arguments<Table>, context: Context): Promise<(typeof Verdict)[keyof typeof Verdict]>;
}
