/** The elements of index.html that the script uses. */

function byId<Kind extends HTMLElement>(id: string, kind: new () => Kind): Kind {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no ${kind.name} called ${id}`);
  return element;
}

export const elements = {
  chooseFiles: byId("choose-files", HTMLButtonElement),
  chooseFolder: byId("choose-folder", HTMLButtonElement),
  sample: byId("sample", HTMLButtonElement),
  files: byId("files", HTMLInputElement),
  folder: byId("folder", HTMLInputElement),
  status: byId("status", HTMLElement),
  progress: byId("progress", HTMLProgressElement),
  cancel: byId("cancel", HTMLButtonElement),
  failure: byId("failure", HTMLElement),
  summary: byId("summary", HTMLElement),
  details: byId("details", HTMLElement),
  options: byId("options", HTMLElement),
  form: byId("form", HTMLFormElement),
  modelField: byId("model-field", HTMLElement),
  model: byId("model", HTMLSelectElement),
  weights: byId("weights", HTMLSelectElement),
  shapes: byId("shapes", HTMLInputElement),
  dimensions: byId("dimensions", HTMLElement),
  extents: byId("extents", HTMLElement),
  pin: byId("pin", HTMLInputElement),
};
