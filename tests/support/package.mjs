// The npm package, installed as a user would install it.

import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execute, newFolder, ROOT } from "./program.mjs";

async function succeed(program, words, options) {
  const { status, stdout, stderr } = await execute(program, words, options);
  if (status !== 0) throw new Error(`${program} ${words.join(" ")} exited with ${status}\n${stderr}`);
  return stdout.trim();
}

export const TARBALL = process.env.WEBKILN_TARBALL ?? (await succeed(join(ROOT, "scripts/package"), ["npm"]));

/**
 * A new project that has the package installed, and `files` by their paths. `linked` names the repository's own
 * packages, such as bundlers, that it also needs.
 */
export async function newProject({ files = {}, linked = [], name = "app" } = {}) {
  const folder = join(newFolder(), name);
  const place = (path) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    return join(folder, path);
  };
  for (const [path, contents] of Object.entries({
    "package.json": '{ "private": true, "type": "module" }',
    ...files,
  })) {
    writeFileSync(place(path), contents);
  }
  await succeed("npm", ["install", TARBALL, "--prefer-offline", "--no-audit", "--no-fund"], { cwd: folder });
  for (const name of linked) symlinkSync(join(ROOT, "node_modules", name), place(`node_modules/${name}`));
  return folder;
}

/** The package's command in such a project. */
export const commandIn = (project) => join(project, "node_modules/.bin/webkiln");
