// A model compiled by webkiln. index.d.ts describes what this module exports.
@imports@
const runtime = (() => {@runtime@})();
// A service worker cannot import() these when they are needed.
const linked = {
@linked@
};

const manifest = @manifest@;

// Written out so that bundlers find and copy each file. "?no-inline" stops Vite from making data: URLs of the small ones.
const urls = {
@urls@
};

const importModule = (url) => import(/* webpackIgnore: true */ /* @vite-ignore */ url);

export const load = (options) => runtime.load({ manifest, urls, linked, importModule, folder: import.meta.dirname }, options);
export const capabilities = runtime.capabilities;
