/** Gives Node a `navigator.gpu` from Dawn. `node --import ./bench/gpu/dawn.ts` runs any bundle or test on it. */

import { create, globals } from "webgpu";

const backend = process.platform === "linux" ? ["backend=vulkan"] : [];
// On NVIDIA's Vulkan driver, Dawn offers shader-f16 only when told to. Browsers do not tell it.
const f16 = process.env.WEBKILN_FORCE_F16 ? ["enable-dawn-features=vulkan_enable_f16_on_nvidia"] : [];
const gpu = create([...backend, ...f16, "disable-dawn-features=timestamp_quantization"]);
Object.assign(globalThis, globals);
Object.defineProperty(navigator, "gpu", { value: gpu, configurable: true });
