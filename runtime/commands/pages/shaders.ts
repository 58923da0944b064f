/** Compiles users' shaders with the browser's own compilers, so that a mistake is found before any visitor meets it. */

import { requestAdapter } from "../../src/platform.ts";

export interface ShaderCheck {
  language: "wgsl" | "glsl";
  source: string;
}

/** `line` is 0 if the mistake is in none of the user's. */
export interface Mistake {
  line: number;
  message: string;
}

async function checkWgsl(code: string): Promise<Mistake | null> {
  const device = await (navigator.gpu && (await requestAdapter(navigator.gpu)))?.requestDevice();
  if (!device) throw new Error("Chromium offers no WebGPU adapter");
  try {
    const module = device.createShaderModule({ code });
    const { messages } = await module.getCompilationInfo();
    const first = messages.find(({ type }) => type === "error");
    if (first) return { line: first.lineNum, message: first.message };
    // Limits, such as that of workgroup memory, are checked only for a pipeline.
    return await device.createComputePipelineAsync({ layout: "auto", compute: { module } }).then(
      () => null,
      ({ message }) => ({ line: 0, message }),
    );
  } finally {
    device.destroy();
  }
}

function checkGlsl(source: string): Mistake | null {
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2");
  const shader = gl?.createShader(gl.FRAGMENT_SHADER);
  if (!gl || !shader) throw new Error("Chromium offers no WebGL2 context");
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  const log = gl.getShaderParameter(shader, gl.COMPILE_STATUS) ? null : (gl.getShaderInfoLog(shader) ?? "");
  gl.getExtension("WEBGL_lose_context")?.loseContext();
  if (log === null) return null;
  const [, file, line, message = log] = /ERROR: (\d+):(\d+): (.*)/.exec(log) ?? [];
  // In a shader that webkiln made, a #line directive marks the user's own lines as those of source 1.
  const ownFile = /^#line \d+ 1$/m.test(source) ? "1" : "0";
  return { line: file === ownFile ? Number(line) : 0, message };
}

export const checkShader = ({ language, source }: ShaderCheck) => (language === "wgsl" ? checkWgsl : checkGlsl)(source);
