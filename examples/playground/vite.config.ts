import { defineConfig } from "vite";

export default defineConfig({
  // The folder works at any path of any host.
  base: "./",
  // The page's Content-Security-Policy allows no data: address.
  build: { assetsInlineLimit: 0, modulePreload: false },
  worker: { format: "es" },
});
