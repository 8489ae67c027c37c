// After the close, offers to send the entries that drafts.js left in localStorage.
const form = document.getElementById("unsent");

try {
  for (const row of form.querySelectorAll("[data-key]")) {
    const key = `quiz-entry-${row.dataset.key}`;
    const entry = JSON.parse(localStorage.getItem(key));
    if (!entry) continue;
    const isStored = [...row.querySelectorAll("data")].some((element) => element.value === entry.text);
    if (isStored) {
      localStorage.removeItem(key);
      continue;
    }
    Object.assign(row.querySelector("[name^=answer-]"), { value: entry.text, disabled: false });
    row.querySelector("code").textContent = entry.text.trim() || "(blank)";
    row.hidden = form.hidden = false;
  }
} catch {
  // Storage is disabled, so it holds no entry.
}
