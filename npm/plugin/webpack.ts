// `webkiln/webpack`. `require` gives the export named "module.exports".

import { plugin } from "./plugin.ts";

const webkiln = plugin.webpack;

export { webkiln as default, webkiln as "module.exports" };
