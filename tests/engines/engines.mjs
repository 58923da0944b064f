// The engines that scripts/engines installs: how each starts, the ways in which it loads a bundle, and how it is known to be itself.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { launchFirefox } from "../../runtime/commands/host/browsers.ts";
import { newFolder } from "../support/program.mjs";

function startProgram(program, words, { env, log = "ignore" } = {}) {
  const child = spawn(program, words, { env: { ...process.env, ...env }, stdio: ["ignore", "ignore", log] });
  const closed = once(child, "close").catch(() => {});
  return { child, stop: () => child.kill("SIGKILL") && closed };
}

const wasmVariant = ({ relaxedSimd }) => (relaxedSimd === false ? /^simd$/ : /^relaxed$/);

export const ENGINES = {
  webkit: {
    isBrowser: true,
    ways: [{ backend: "js" }, { backend: "wasm" }, { backend: "webgl" }],
    version: /AppleWebKit\/605(?!.*Chrome)/,
    wording: /undefined is not an object/,
    // Like Safari, it has no relaxed SIMD, unless a later release adds that.
    variants: ({ backend }) => (backend === "wasm" ? /^(simd|relaxed)$/ : undefined),
    start(origin) {
      const home = newFolder();
      const env = {
        XDG_CACHE_HOME: home,
        XDG_DATA_HOME: home,
        // Safari gives an isolated page shared memory, and this port does so only when asked.
        JSC_useSharedArrayBuffer: "1",
      };
      return startProgram(process.env.WEBKILN_WEBKIT, [origin], { env });
    },
  },

  firefox: {
    isBrowser: true,
    ways: [{ backend: "js" }, { backend: "wasm" }, { backend: "webgl" }, { backend: "webgpu" }],
    version: /Firefox\//,
    wording: /is undefined$/,
    variants: (task) => (task.backend === "wasm" ? wasmVariant(task) : undefined),
    async start(origin) {
      const browser = await launchFirefox({
        // Only with a display does it find Mesa's software GPUs.
        headless: false,
        args: [origin],
        extraPrefsFirefox: {
          "webgl.force-enabled": true,
          "dom.webgpu.enabled": true,
          "gfx.webgpu.ignore-blocklist": true,
        },
      });
      return { child: browser.process(), stop: () => browser.close() };
    },
  },

  arm: {
    isBrowser: false,
    ways: [
      { backend: "js" },
      { backend: "wasm" },
      { backend: "wasm", relaxedSimd: false },
      // Under emulation, a worker takes longer to start than a model to run.
      { backend: "native", worker: false },
    ],
    version: /^Node .* on arm64$/,
    wording: /Cannot read properties of undefined/,
    variants: (task) => ({ wasm: wasmVariant(task), native: /^neon$/ })[task.backend],
    start(origin, agent) {
      const system = process.env.WEBKILN_ARM_SYSTEM;
      const node = [join(system, "usr/bin/node"), "--experimental-wasm-relaxed-simd", agent, origin];
      // The default processor authenticates pointers, which is slow to emulate.
      return startProgram("qemu-execve-aarch64", ["-cpu", "neoverse-n1", "-L", system, ...node], { log: "inherit" });
    },
  },
};
