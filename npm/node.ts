/** `import { compile } from "webkiln"`, in Node. */

import type { Bundle, CompileOptions, Source } from "./api.ts";
import { compileInNode } from "./compile-in-node.ts";
import { loadBundle } from "./load/node.ts";

export async function compile(source: Source, options: CompileOptions = {}): Promise<Bundle> {
  const compiled = await compileInNode(source, options);
  return { ...compiled, load: (settings) => loadBundle(compiled.files, settings) };
}
