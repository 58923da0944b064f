// `webkiln/esbuild`. `require` gives the export named "module.exports".

import { plugin } from "./plugin.ts";

const webkiln = plugin.esbuild;

export { webkiln as default, webkiln as "module.exports" };
