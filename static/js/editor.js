// The problem editor. Without this script it is a text area with Preview and Save buttons.
const [form, source, preview, previewButton, saveButton, saveState] = ["editor", "source", "preview", "refresh", "save", "save-state"].map(
  (id) => document.getElementById(id),
);
const PREVIEW_DEBOUNCE_MS = 350;
const TOKEN_PATTERN = /(?<comment>^\s*#.*)|(?<heading>^\[\[?[\w.]+\]\]?)|(?<key>^[\w-]+(?= *=))|(?<value><<.*?>>)|(?<maths>\$+|\\[a-zA-Z]+)/g;

let savedText = "unsaved" in form.dataset ? null : source.value;
let previewTimer;
const isUnsaved = () => source.value !== savedText;
const getSentText = ({ requestConfig }) => requestConfig.parameters.source.replaceAll("\r\n", "\n");
const createElement = (tag, className, textContent = "") => Object.assign(document.createElement(tag), { className, textContent });

// Syntax highlighting and line numbers
const highlightLayer = createElement("div", "highlight-layer");
highlightLayer.ariaHidden = "true";
source.before(highlightLayer);
source.closest(".source-frame").classList.add("highlighted");

function createHighlightedLine(text) {
  const line = document.createElement("div");
  let offset = 0;
  for (const match of text.matchAll(TOKEN_PATTERN)) {
    const [kind] = Object.entries(match.groups).find(([, part]) => part);
    line.append(text.slice(offset, match.index), createElement("span", kind, match[0]));
    offset = match.index + match[0].length;
  }
  line.append(text.slice(offset));
  return line;
}

function updateHighlighting() {
  const lines = source.value.split("\n");
  while (highlightLayer.children.length > lines.length) highlightLayer.lastChild.remove();
  lines.forEach((text, index) => {
    const line = highlightLayer.children[index];
    if (!line) highlightLayer.append(createHighlightedLine(text));
    else if (line.textContent !== text) line.replaceWith(createHighlightedLine(text));
  });
  source.scrollTop = 0;
}

// Errors
function markErrorLines() {
  for (const line of highlightLayer.querySelectorAll(".has-error")) line.className = "";
  for (const link of preview.querySelectorAll(".source-errors [data-line]")) highlightLayer.children[link.dataset.line - 1]?.classList.add("has-error");
}

function goToLine(number) {
  const lines = source.value.split("\n").slice(0, number);
  const end = lines.join("\n").length;
  source.focus({ preventScroll: true });
  source.setSelectionRange(end, end);
  highlightLayer.children[lines.length - 1].scrollIntoView({ block: "center" });
}

preview.addEventListener("click", (event) => {
  const link = event.target.closest("[data-line]");
  if (!link) return;
  event.preventDefault();
  goToLine(Number(link.dataset.line));
});

// Previewing and saving. Requests are serialized, so each save is based on the previous revision.
function showSaveState() {
  const errorCount = preview.querySelectorAll(".source-errors li").length;
  const state = (isUnsaved() ? "Not saved" : "Saved") + (errorCount ? `, ${errorCount} error${errorCount > 1 ? "s" : ""}` : "");
  if (saveState.textContent !== state) saveState.textContent = state;
}

function schedulePreview() {
  clearTimeout(previewTimer);
  previewTimer = setTimeout(() => (form.querySelector(".htmx-request") ? schedulePreview() : previewButton.click()), PREVIEW_DEBOUNCE_MS);
}

previewButton.hidden = true;
source.addEventListener("input", () => {
  updateHighlighting();
  showSaveState();
  schedulePreview();
});

// Every response includes the preview, so a request with the current text supersedes the scheduled one.
form.addEventListener("htmx:beforeSend", ({ detail }) => {
  if (getSentText(detail) === source.value) clearTimeout(previewTimer);
});

// Each response replaces the draw buttons. htmx discards a queued request whose source element is detached, and
// then stalls the rest of the queue, so these requests use `previewButton` as their source.
preview.addEventListener("click", (event) => {
  const button = event.target.closest("button[name=show]");
  if (!button) return;
  event.preventDefault();
  // A network error rejects the promise, and is also reported by htmx:sendError.
  htmx.ajax("post", previewButton.getAttribute("hx-post"), { source: previewButton, values: { show: button.value } }).catch(() => {});
});

// Attached files. Choosing a file uploads it, and the list is replaced by the response.
const [fileInput, attachButton, attachmentList] = ["files", "attach", "attachments"].map((id) => document.getElementById(id));
attachButton.hidden = true;
fileInput.addEventListener("change", () => fileInput.files.length && attachButton.click());
attachButton.addEventListener("htmx:afterRequest", () => (fileInput.value = ""));
attachmentList.addEventListener("click", (event) => {
  const button = event.target.closest("button[name=remove_file]");
  if (!button) return;
  event.preventDefault();
  document.getElementById("attachments-title").focus();
  htmx.ajax("post", saveButton.getAttribute("hx-post"), { source: saveButton, values: { action: "save", remove_file: button.value } }).catch(() => {});
});

let lastValidContent = document.getElementById("preview-content");
form.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  // The server has either stored a revision, or stored the text in the session until the author signs in.
  const isStored = detail.xhr.getResponseHeader("HX-Redirect") || detail.xhr.responseText.includes('<div id="editor-title"');
  if (isStored) savedText = getSentText(detail);
});

preview.addEventListener("htmx:afterSwap", () => {
  // Keep the last valid preview while the source has an error.
  const content = document.getElementById("preview-content");
  if (content?.classList.contains("missing")) {
    lastValidContent.classList.add("stale");
    lastValidContent.inert = true;
    content.replaceWith(lastValidContent);
  } else if (content) lastValidContent = content;
  markErrorLines();
  showSaveState();
});

document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return;
  event.preventDefault();
  saveButton.click();
});

let isSubmitting = false;
form.addEventListener("submit", (event) => {
  // Wait for a save that is in flight. Otherwise the server would report an edit conflict with it.
  const savingButton = [saveButton, attachButton].find((button) => button.matches(".htmx-request"));
  if (savingButton) {
    event.preventDefault();
    savingButton.addEventListener("htmx:afterRequest", () => setTimeout(() => event.submitter.click()), { once: true });
    return;
  }
  form.elements.csrfmiddlewaretoken.value = getCsrfToken();
  isSubmitting = true;
});
window.addEventListener("beforeunload", (event) => {
  if (isUnsaved() && !isSubmitting) event.preventDefault();
  isSubmitting = false;
});

// The function reference
const search = document.getElementById("function-search");
search.hidden = false;
search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
search.addEventListener("input", ({ target }) => {
  for (const entry of form.querySelectorAll(".reference-list dl > div")) {
    entry.hidden = !entry.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
});

const usage = createElement("p", "usage");
source.closest(".source-frame").after(usage);
function showUsage() {
  let linePrefix = source.value.slice(0, source.selectionStart).split("\n").at(-1).slice(-300);
  while (linePrefix !== (linePrefix = linePrefix.replace(/\([^()]*\)/, " ")));
  const entry = form.querySelector(`[data-function="${linePrefix.match(/(\w+)\([^(]*$/)?.[1]}"]`);
  usage.replaceChildren(...(entry ? [entry.querySelector("code").cloneNode(true), ` ${entry.lastChild.textContent}`] : []));
}
for (const eventName of ["keyup", "click"]) source.addEventListener(eventName, showUsage);

updateHighlighting();
markErrorLines();
showSaveState();
if (/^#line-[1-9]\d*$/.test(location.hash)) goToLine(Number(location.hash.slice("#line-".length)));
