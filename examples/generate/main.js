import { load } from "./model/index.js";

const $ = (id) => document.getElementById(id);
const say = (text) => $("status").replaceChildren(text);
const MOST_TOKENS = 512;

/** The messages so far. The list on the page has one item for each. */
const messages = [];
/** The position of the message that is being edited. */
let edited;
/** Stops the answer that is being written. */
let writing;

// In a worker, so that the page stays smooth while the model reads a long prompt.
const model = await load({
  worker: true,
  onProgress: ({ loaded, total }) => say(`Loading… ${Math.round((100 * loaded) / total)}%`),
});

function add(role, content) {
  const item = $(role).content.firstElementChild.cloneNode(true);
  const at = messages.push({ role, content }) - 1;
  item.querySelector("p").textContent = content;
  item.querySelector("button")?.addEventListener("click", () => edit(at));
  $("messages").append(item);
  item.scrollIntoView();
  return item;
}

function keepFirst(count) {
  messages.splice(count);
  for (const item of [...$("messages").children].slice(count)) item.remove();
}

/** Puts a message back into the box, or with no position empties the box. */
function edit(at) {
  edited = at;
  for (const [other, item] of [...$("messages").children].entries()) item.classList.toggle("edited", other === at);
  $("cancel").hidden = at === undefined;
  $("prompt").value = messages[at]?.content ?? "";
  $("prompt").focus();
}

/** Follows the answer, unless the reader has scrolled up. */
function keepInView(change) {
  const { scrollHeight, scrollTop, clientHeight } = $("scroller");
  change();
  if (scrollHeight - scrollTop - clientHeight < 60) $("scroller").scrollTop = $("scroller").scrollHeight;
}

function describeSpeed(count, asked, first) {
  const wait = `first token after ${((first - asked) / 1000).toFixed(2)} s`;
  if (count < 2) return wait;
  return `${count} tokens · ${((1000 * (count - 1)) / (performance.now() - first)).toFixed(1)} tokens a second · ${wait}`;
}

async function answer(signal) {
  const asked = performance.now();
  // Each call takes the whole conversation, and computes only what the last one did not have.
  const tokens = model.generate(messages, {
    temperature: $("temperature").valueAsNumber,
    maxTokens: MOST_TOKENS,
    signal,
  });
  const item = add("assistant", "");
  const message = messages.at(-1);
  let first;
  let count = 0;
  item.ariaBusy = "true";
  try {
    for await (const { text } of tokens) {
      first ??= performance.now();
      message.content += text;
      keepInView(() => {
        item.querySelector("p").append(text);
        item.querySelector("small").textContent = describeSpeed(++count, asked, first);
      });
    }
  } finally {
    item.ariaBusy = "false";
  }
}

function showWriting(controller) {
  writing = controller;
  $("send").hidden = Boolean(controller);
  $("stop").hidden = !controller;
}

async function send(content) {
  writing?.abort();
  keepFirst(edited ?? messages.length);
  edit(undefined);
  add("user", content);
  const controller = new AbortController();
  showWriting(controller);
  say("Writing…");
  const outcome = await answer(controller.signal).then(
    () => `Answered, on ${model.backend}.`,
    (error) => (controller.signal.aborted ? `Stopped, on ${model.backend}.` : error.message),
  );
  // A later message may have taken over.
  if (writing !== controller) return;
  showWriting(undefined);
  say(outcome);
}

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  if ($("prompt").value.trim()) send($("prompt").value.trim());
});
$("prompt").addEventListener("keydown", (event) => {
  if (event.key === "Escape" && edited !== undefined) edit(undefined);
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("form").requestSubmit();
});
$("stop").addEventListener("click", () => writing.abort());
$("cancel").addEventListener("click", () => edit(undefined));
$("clear").addEventListener("click", () => {
  writing?.abort();
  keepFirst(0);
  edit(undefined);
});
for (const button of $("welcome").querySelectorAll("button")) {
  button.addEventListener("click", () => send(button.textContent));
}
$("send").disabled = false;
say(`Ready, on ${model.backend}.`);
