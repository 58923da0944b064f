// Not a module, since a module that fails while it loads cannot say so itself.

function showFailure(reason) {
  document.getElementById("status").textContent = reason?.message ?? reason;
}
addEventListener("error", ({ error }) => error && showFailure(error));
addEventListener("unhandledrejection", ({ reason }) => showFailure(reason));
addEventListener(
  "error",
  ({ target }) => target.tagName === "SCRIPT" && showFailure("A script did not load. Is the model compiled?"),
  true,
);
