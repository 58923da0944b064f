/** The licences of the code that the package carries inside. */

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** `inputs` are the files that were bundled, from `root`. */
export function notices(root: string, inputs: string[]): string {
  const folders = new Set(inputs.flatMap((file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const sections = [...folders].sort().map((folder) => {
    const read = (name: string) => readFileSync(join(root, folder, name), "utf8");
    const { name, version, license } = JSON.parse(read("package.json"));
    const texts = readdirSync(join(root, folder)).filter((file) => /^licen[cs]e/i.test(file));
    return `## ${name} ${version}\n\n${license}\n\n${texts.map(read).join("\n")}`;
  });
  return [readFileSync(join(root, "packaging/npm/NOTICES.md"), "utf8"), ...sections].join("\n");
}
