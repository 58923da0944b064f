/** `webkiln/ort`, in Node. */

import { readFile } from "node:fs/promises";
import * as ort from "onnxruntime-common";
import { compile } from "../node.ts";
import { download } from "../source/gather.ts";
import { serveFrom } from "./backend.ts";
import { compileRequest, whenRanked } from "./compile-request.ts";

serveFrom({
  async read(address) {
    if (!/^https?:\/\//.test(address)) return readFile(address.startsWith("file://") ? new URL(address) : address);
    const response = await download(new URL(address));
    if (!response) throw new Error(`cannot fetch ${address}: the server has no such file`);
    return new Uint8Array(await response.arrayBuffer());
  },
  compile: (request) => whenRanked(request, async (ranked) => (await compileRequest(compile, ranked)).load),
});

export * from "onnxruntime-common";
export default ort;
