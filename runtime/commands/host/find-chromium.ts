/** Finds Chrome, Chromium or Edge where each system keeps them. */

import { posix, win32 } from "node:path";
import { isFile } from "../files.ts";

type Environment = Record<string, string | undefined>;

interface System {
  /** Where a program of this name may be, by PATH. */
  onPath(name: string): string[];
  /** The programs that a value of WEBKILN_CHROMIUM stands for, or undefined if it is a name to look for on PATH. */
  atPath(value: string): string[] | undefined;
  names: string[];
  /** Where installers put a browser. */
  installed: string[];
  advice: string;
}

function linux({ PATH = "" }: Environment): System {
  const folders = PATH.split(":").filter(Boolean);
  return {
    onPath: (name) => folders.map((folder) => posix.join(folder, name)),
    atPath: (value) => (value.includes("/") ? [value] : undefined),
    // Chrome comes first because Ubuntu lets it start its sandbox, which it denies to a Chromium that is no snap.
    names: [
      ...["google-chrome", "google-chrome-stable", "chrome", "chromium", "chromium-browser"],
      ...["microsoft-edge", "microsoft-edge-stable"],
    ],
    installed: [],
    advice: "install one (apt install chromium), or set WEBKILN_CHROMIUM to its path",
  };
}

function macOs(env: Environment): System {
  const unix = linux(env);
  const programOf = (app: string) => posix.join(app, "Contents/MacOS", posix.basename(app, ".app"));
  const folders = ["/Applications", ...(env.HOME ? [posix.join(env.HOME, "Applications")] : [])];
  return {
    ...unix,
    atPath: (value) => (/\.app\/?$/.test(value) ? [programOf(value)] : unix.atPath(value)),
    installed: ["Google Chrome", "Chromium", "Microsoft Edge"].flatMap((name) =>
      folders.map((folder) => programOf(posix.join(folder, `${name}.app`))),
    ),
    advice: "install one in /Applications (brew install --cask google-chrome), or set WEBKILN_CHROMIUM to its .app",
  };
}

function windows(env: Environment): System {
  const variable = (name: string) => Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1] ?? "";
  // cmd's `set` keeps the quotes around a value, and no path can hold one.
  const unquoted = (path: string) => path.replaceAll('"', "");
  const asProgram = (name: string) => unquoted(name).replace(/(\.exe)?$/i, (extension) => extension || ".exe");
  const folders = variable("PATH").split(";").map(unquoted).filter(Boolean);
  // To a 32-bit Node, only ProgramW6432 names the folder of 64-bit programs.
  const roots = ["PROGRAMW6432", "PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"].map(variable).filter(Boolean);
  return {
    onPath: (name) => folders.map((folder) => win32.join(folder, asProgram(name))),
    atPath: (value) => (/[\\/:]/.test(value) ? [asProgram(value)] : undefined),
    names: ["chrome", "chromium", "msedge"],
    installed: [
      "Google/Chrome/Application/chrome.exe",
      "Chromium/Application/chrome.exe",
      "Microsoft/Edge/Application/msedge.exe",
    ].flatMap((program) => roots.map((root) => win32.join(root, program))),
    advice: "install one (winget install Google.Chrome), or set WEBKILN_CHROMIUM to its .exe",
  };
}

export function findChromium(
  platform: NodeJS.Platform = process.platform,
  env: Environment = process.env,
  exists: (file: string) => boolean = isFile,
): string {
  const system = (platform === "win32" ? windows : platform === "darwin" ? macOs : linux)(env);
  const { WEBKILN_CHROMIUM: chosen } = env;
  const atPath = chosen ? system.atPath(chosen) : undefined;
  const places = chosen
    ? (atPath ?? system.onPath(chosen))
    : [...system.names.flatMap(system.onPath), ...system.installed];
  const found = places.find((place) => exists(place));
  if (found) return found;
  if (!chosen) throw new Error(`cannot find Chrome, Chromium or Edge\n  ${system.advice}`);
  throw new Error(`WEBKILN_CHROMIUM names ${chosen}, ${atPath ? "where there is no program" : "which is not on PATH"}`);
}
