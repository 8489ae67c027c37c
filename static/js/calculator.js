// Progressive enhancement: the calculator runs on the server and works without this script.
let lastAnswerInput = null;

document.addEventListener("focusin", ({ target }) => {
  if (target.matches("[data-answer-box]")) lastAnswerInput = target;
});

function insertText(field, text, caretOffsetFromEnd = 0) {
  field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
  const caret = field.selectionEnd - caretOffsetFromEnd;
  field.focus();
  field.setSelectionRange(caret, caret);
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// Matches up to a missing operand: an operator, separator or opening bracket that no value follows.
const MISSING_OPERAND = /(?:^|[-−–+*×·/÷^±=:,;([]|\b(?:to|and|in))\s*(?=[,;)\]]|$)/i;
const SEPARATOR = /[,;]|\b(?:to|and)\b/i;

function getBracketDepth(text) {
  return text.split(/[([]/).length - text.split(/[)\]]/).length;
}

// Returns [before, after]: the parts of `text` between which a result goes, in an input of the answer type `kind`.
function splitAtInsertionPoint(text, kind) {
  const match = MISSING_OPERAND.exec(text);
  if (match) {
    const index = match.index + match[0].length;
    return [text.slice(0, index).replace(/[,;a-z]$/i, "$& "), text.slice(index)];
  }
  // A comma between the arguments of a function does not separate the ends of an interval.
  const hasOneEnd = kind === "interval" && !SEPARATOR.test(text.replace(/[a-z]\([^()]*\)/gi, ""));
  const isEnclosed = /^[([][^()[\]]*[)\]]$/.test(text);
  if (hasOneEnd && isEnclosed) return [`${text.slice(0, -1)}, `, text.slice(-1)];
  if (hasOneEnd || kind === "list" || (kind === "distribution" && getBracketDepth(text) > 0)) return [`${text}, `, ""];
  return null;
}

// A result replaces the selection, or else completes the entry. It replaces a whole entry only if that is a complete value.
function insertResult(field, result) {
  const kind = field.dataset.answerBox;
  const hasSelection = field.selectionStart !== field.selectionEnd;
  const pieces = hasSelection ? null : splitAtInsertionPoint(field.value.trimStart(), kind);
  if (!pieces) {
    if (!hasSelection && kind !== "distribution" && kind !== "expression") field.select();
    return insertText(field, result);
  }
  let [before, after] = pieces;
  if (kind === "interval" && /^[([]/.test(before) && SEPARATOR.test(before) && getBracketDepth(before + after) === 1) {
    after += before.startsWith("[") ? "]" : ")";
  }
  field.select();
  insertText(field, before + result + after, after.length);
}

document.addEventListener("click", ({ target }) => {
  const { insertFunction, useResult } = target.closest("button")?.dataset ?? {};
  if (insertFunction) insertText(document.getElementById("calculator-input"), `${insertFunction}()`, 1);
  if (!useResult) return;
  const field = lastAnswerInput?.isConnected ? lastAnswerInput : document.querySelector("[data-answer-box]:enabled");
  if (field) insertResult(field, useResult);
});

// Select an evaluated entry, so that typing replaces it and an arrow key keeps it for editing.
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "calculator-history" || target.querySelector("[data-invalid]")) return;
  const input = document.getElementById("calculator-input");
  if (input.value.trim() === target.querySelector("[name=past]")?.value) input.select();
});
