/** `webkiln/ort`, in a page or a worker. */

import * as ort from "onnxruntime-common";
import { serveFrom } from "./backend.ts";

serveFrom({
  async read(address) {
    const response = await fetch(address);
    if (!response.ok) throw new Error(`cannot fetch ${address}: HTTP ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  },
  compile: async (request) => (await import("./compile-in-page.ts")).compileInPage(request),
});

export * from "onnxruntime-common";
export default ort;
