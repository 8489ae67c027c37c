// Progressive enhancement: spreadsheet keys and pasting in an answer table. Tab works without this script.
function getTableInputs(input) {
  const rows = [...(input.closest?.(".answer-table tbody")?.rows ?? [])].map((row) => [...row.querySelectorAll("input")]);
  const rowIndex = rows.findIndex((row) => row.includes(input));
  return { rows, rowIndex, columnIndex: rows[rowIndex]?.indexOf(input) };
}

// Returns the input that `key` moves to, if any. Enter in the last cell has none, so it submits the form.
function findNextInput({ key, shiftKey, target }) {
  const { rows, rowIndex, columnIndex } = getTableInputs(target);
  if (rowIndex < 0) return null;
  if (key === "Enter") {
    const byColumn = rows[0].flatMap((_, index) => rows.map((row) => row[index]));
    return byColumn[Math.max(byColumn.indexOf(target) + (shiftKey ? -1 : 1), 0)];
  }
  if (shiftKey) return null;
  if (key === "ArrowDown") return rows[rowIndex + 1]?.[columnIndex];
  if (key === "ArrowUp") return rows[rowIndex - 1]?.[columnIndex];
  if (key === "ArrowLeft" && target.selectionEnd === 0) return rows[rowIndex][columnIndex - 1];
  if (key === "ArrowRight" && target.selectionStart === target.value.length) return rows[rowIndex][columnIndex + 1];
  return null;
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  const input = findNextInput(event);
  if (!input) return;
  event.preventDefault();
  input.focus();
  input.select();
});

// A block of cells from a spreadsheet fills the table from the focused cell. A block that does not fit is pasted as text.
document.addEventListener("paste", (event) => {
  const { rows, rowIndex, columnIndex } = getTableInputs(event.target);
  if (rowIndex < 0 || event.target.readOnly) return;
  const lines = event.clipboardData.getData("text").replace(/[\r\n]+$/, "").split(/\r?\n/);
  const cells = lines.flatMap((line, down) =>
    line.split("\t").map((text, across) => [rows[rowIndex + down]?.[columnIndex + across], text.trim()]));
  if (cells.length < 2 || cells.some(([input, text]) => !input || text.length > input.maxLength)) return;
  event.preventDefault();
  for (const [input, text] of cells) input.value = text;
  event.target.dispatchEvent(new Event("input", { bubbles: true }));
});
