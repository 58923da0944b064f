/** What `webkiln serve` shows for a folder that has no page of its own. */

import { readdir } from "node:fs/promises";
import { join } from "node:path";

/** The bundles and pages at any depth, as paths from `folder`. A folder's path ends in a slash. */
export async function findContents(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const found: string[] = [];
  for (const entry of entries) {
    const { name } = entry;
    if (name.startsWith(".") || name === "node_modules") continue;
    if (name === "index.html" || name === "report.json") return [""];
    if (entry.isDirectory()) found.push(...(await findContents(join(folder, name))).map((path) => `${name}/${path}`));
    else if (name.endsWith(".html")) found.push(name);
  }
  return found.sort();
}

/** Unlike `findContents`, it looks everywhere, and stops at the first. */
export async function holdsPageOrBundle(folder: string): Promise<boolean> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  if (entries.some(({ name }) => name.endsWith(".html") || name === "report.json")) return true;
  for (const entry of entries)
    if (entry.isDirectory() && (await holdsPageOrBundle(join(folder, entry.name)))) return true;
  return false;
}

export const linkTo = (path: string): string => `./${path.split("/").map(encodeURIComponent).join("/")}`;

export function contentsPage(paths: string[]): string {
  const inert = (text: string) => text.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const items = paths.map((path) => `<li><a href="${linkTo(path)}">${inert(path)}</a></li>`);
  return `<!doctype html>\n<title>webkiln serve</title>\n<h1>Bundles and pages</h1>\n<ul>\n${items.join("\n")}\n</ul>\n`;
}
