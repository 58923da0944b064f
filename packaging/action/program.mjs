// Chooses the webkiln that the action runs, and installs it if need be.

import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The registry's package of this name, in any version or under an alias. It is not this project's. */
const REGISTRY_NAME = /(^|npm:)webkiln(@[^/:]*)?$/i;

export class ActionError extends Error {
  constructor(exitCode, message) {
    super(message);
    this.exitCode = exitCode;
  }
}

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

function commandOf(folder) {
  const script = manifestOf(folder).bin?.webkiln;
  if (!script) throw new ActionError(2, `the package in ${folder} has no command webkiln`);
  return [process.execPath, join(folder, script)];
}

/** What to tell npm, which runs in `scratch`. */
function specifierOf(given, scratch) {
  const path = given.replace(/^file:(?!\/\/)/, "");
  if (existsSync(path) && statSync(path).isDirectory()) return resolve(path);
  if (existsSync(path)) {
    // npm misreads a path that has a "#" or a "%".
    copyFileSync(path, join(scratch, "webkiln.tgz"));
    return "./webkiln.tgz";
  }
  // npm would take "vendor/webkiln.tgz" for a repository on GitHub.
  if (/\.(tgz|tar\.gz)$/.test(path) && !path.includes("://")) throw new ActionError(2, `there is no file ${path}`);
  if (REGISTRY_NAME.test(given)) {
    throw new ActionError(2, "webkiln is not published on npm\n  give `package` the path or the URL of its tarball");
  }
  if (/^-|"/.test(given)) throw new ActionError(2, `${given} is not an npm specifier`);
  return given;
}

function install(specifier, folder) {
  writeFileSync(join(folder, "package.json"), "{}");
  // On Windows only a shell can start npm. It reads the specifier from a variable, and so never as code.
  const variable = process.platform === "win32" ? "%SPECIFIER%" : "$SPECIFIER";
  const { status } = spawnSync(`npm install --save --no-audit --no-fund --loglevel=error "${variable}"`, {
    shell: true,
    cwd: folder,
    env: { ...process.env, SPECIFIER: specifier },
    stdio: "inherit",
  });
  if (status !== 0) throw new ActionError(4, `npm could not install ${specifier}\n  name another with \`package\``);
  const [name] = Object.keys(manifestOf(folder).dependencies);
  return commandOf(join(folder, "node_modules", name));
}

/** Gives the words that start webkiln. It installs into `scratch`, and leaves the job's own packages alone. */
export function findProgram(given, scratch) {
  const { WEBKILN, GITHUB_ACTION_REPOSITORY: repository, GITHUB_SERVER_URL: server } = process.env;
  if (given) return install(specifierOf(given, scratch), scratch);
  if (WEBKILN) return [WEBKILN];
  const installed = resolve("node_modules/webkiln");
  if (existsSync(installed)) return commandOf(installed);
  if (repository) {
    const { version } = manifestOf(ROOT);
    return install(`${server}/${repository}/releases/download/v${version}/webkiln-${version}.tgz`, scratch);
  }
  // The action is a checkout, of a commit that may have no release.
  if (process.platform !== "win32") return [join(ROOT, "scripts/webkiln")];
  throw new ActionError(4, "a checkout of webkiln cannot build on Windows\n  name a tarball with `package`");
}
