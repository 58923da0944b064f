import type { Bundle, CompileError, CompileOptions, Source } from "../api.ts";
import type { Request, Unranked } from "./find-model.ts";
import { outlineOf } from "./outline.ts";
import type { Load } from "./registry.ts";

type Compile = (source: Source, options: CompileOptions) => Promise<Bundle>;

/** ONNX Runtime passes over an override for a dimension that the model lacks, and so does this. */
export function compileRequest(compile: Compile, request: Request): Promise<Bundle> {
  const { model, files, backend, dim, shape = {} } = request;
  return compile(model, { files, backend, dim, shape }).catch((error: CompileError) => {
    const lacking = Object.keys(dim).find((name) => error.message.includes(`has no dynamic dimension named "${name}"`));
    if (lacking === undefined) throw error;
    const { [lacking]: _, ...others } = dim;
    return compileRequest(compile, { ...request, dim: others });
  });
}

/** Compiles the model now, unless only a run can tell its inputs' ranks. */
export async function whenRanked(
  request: Request,
  compile: (request: Request) => Promise<Load>,
): Promise<Load | Unranked> {
  const outline = outlineOf(request.model);
  if (!outline?.unranked.length) return compile(request);
  // The caller may reuse its bytes once the session is made.
  const model = request.model.slice();
  return { ...outline, compileFor: (shape) => compile({ ...request, model, shape }) };
}
