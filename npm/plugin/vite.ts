// `webkiln/vite`. `require` gives the export named "module.exports".

import { plugin } from "./plugin.ts";

const webkiln = plugin.vite;

export { webkiln as default, webkiln as "module.exports" };
