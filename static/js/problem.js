// Progressive enhancement of the problem page, whose parts share one form.

// Enter presses the button of its own part or walkthrough step, instead of the form's default button.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.defaultPrevented) return;
  if (!event.target.matches("#answer input:not([type=file])")) return;
  event.preventDefault();
  event.target.closest("[data-step], .answer-panel")?.querySelector("[data-check]")?.click();
});

// Focus the next open part if `part` has closed, without scrolling.
function focusOpenPart(part) {
  const parts = [...document.querySelectorAll("[data-part]")];
  const index = parts.indexOf(part);
  const openPart = [...parts.slice(index), ...parts.slice(0, index)].find((other) => other.querySelector(".answer-panel [data-check]"));
  if (openPart === part && document.activeElement !== document.body) return;
  openPart?.querySelector(".answer-panel input:not([type=hidden])")?.focus({ preventScroll: true });
}

let lastInputTime = 0;
let lastSubmitTime = 0;
document.addEventListener("input", ({ timeStamp }) => (lastInputTime = timeStamp));
document.addEventListener("submit", ({ timeStamp }) => (lastSubmitTime = timeStamp), true);

// Scroll to the result of an answer or a step, unless the student has typed in another part since submitting it.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const action = detail.successful && detail.elt.id === "answer" ? detail.requestConfig.parameters.action : "";
  const [, verb, suffix = ""] = action?.match(/^(answer|step)(?:-now|:\d+)?(-[a-z])?$/) ?? [];
  if (!verb) return;
  const verdict = document.getElementById(`verdict${suffix}`);
  const part = verdict.closest("[data-part]");
  const hasFocus = document.activeElement === document.body || part.contains(document.activeElement);
  if (!hasFocus && lastInputTime > lastSubmitTime) return;
  if (verb === "answer" && suffix && hasFocus) focusOpenPart(part);
  const result = verb === "answer" ? verdict : part.querySelector("[aria-invalid]") ?? document.getElementById(`last-step-result${suffix}`);
  // The result is scrolled last, so it takes precedence if the viewport cannot hold both.
  if (document.activeElement !== document.body) document.activeElement.scrollIntoView({ block: "nearest" });
  result?.scrollIntoView({ block: "nearest" });
});

// The preview of a submitted entry can arrive after its verdict, and may contain a plot that displaces it.
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (!target.matches(".read-as") || lastInputTime >= lastSubmitTime) return;
  target.closest("[data-part]")?.querySelector(".verdict")?.scrollIntoView({ block: "nearest" });
});

// Unsubmitted entries are kept for this tab, so that a reload or a visit to another page does not erase them.
const answerForm = document.getElementById("answer");

function listOpenInputs() {
  return [...answerForm.querySelectorAll("input[id]:enabled:not([readonly])")];
}

function getValueProperty(input) {
  return input.type === "text" ? "value" : "checked";
}

if (answerForm) {
  const storageKey = `entries:${answerForm.elements.variant.value}`;
  answerForm.addEventListener("input", () => {
    const entries = listOpenInputs().map((input) => [input.id, input[getValueProperty(input)]]);
    sessionStorage.setItem(storageKey, JSON.stringify(Object.fromEntries(entries)));
  });
  // htmx is initialised by then, so the input event updates the preview of a restored entry.
  document.addEventListener("DOMContentLoaded", () => {
    const entries = JSON.parse(sessionStorage.getItem(storageKey) ?? "{}");
    const changedInputs = listOpenInputs().filter((input) => input.id in entries && entries[input.id] !== input[getValueProperty(input)]);
    for (const input of changedInputs) input[getValueProperty(input)] = entries[input.id];
    for (const input of changedInputs) input.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
