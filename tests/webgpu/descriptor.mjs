import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Of a bundle that has one backend. */
export function descriptorOf({ folder }) {
  const [{ files }] = JSON.parse(readFileSync(join(folder, "report.json"), "utf8")).backends;
  return JSON.parse(readFileSync(join(folder, files.find(({ role }) => role === "descriptor").name), "utf8"));
}
