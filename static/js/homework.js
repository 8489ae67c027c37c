// Saves the written parts of a homework problem.
import { flushAll, startAutosave } from "./drafts.js";
import { WrittenField } from "./written-work.js";

const fields = [...document.querySelectorAll("[data-written]")].map((section) => new WrittenField(section));
if (fields.length) startAutosave(fields);

// Save the last keystrokes before a link is followed, so that the browser asks only if that fails.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]:not([target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !fields.some((field) => field.pending)) return;
  event.preventDefault();
  await flushAll();
  await flushAll();
  location.assign(link.href);
});
