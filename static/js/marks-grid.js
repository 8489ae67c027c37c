// Spreadsheet-style keyboard navigation for the grid of marks, and a warning before leaving with unsaved marks.
const form = document.getElementById("marks-grid");
const inputs = form ? [...form.querySelectorAll('input[name^="mark-"]')] : [];
const isChanged = (input) => input.value.trim() !== form.elements[input.name.replace("mark", "was")].value;
let isSubmitting = false;

function showChanges() {
  for (const input of inputs) input.classList.toggle("changed", isChanged(input));
  const count = inputs.filter(isChanged).length;
  document.getElementById("unsaved").textContent = count ? `${count} not saved yet` : "";
}

function moveFocus(event) {
  const index = inputs.indexOf(event.target);
  const step = { Enter: event.shiftKey ? -1 : 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (index < 0 || !step) return;
  event.preventDefault();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return form.requestSubmit();
  const next = inputs[index + step] ?? (step > 0 ? form.querySelector(".action-bar button") : event.target);
  next.focus();
  next.select?.();
}

if (form) {
  showChanges();
  form.addEventListener("input", showChanges);
  form.addEventListener("keydown", moveFocus);
  form.addEventListener("submit", () => {
    isSubmitting = true;
    form.elements.csrfmiddlewaretoken.value = getCsrfToken();
  });
  window.addEventListener("beforeunload", (event) => {
    if (!isSubmitting && inputs.some(isChanged)) event.preventDefault();
  });
  form.querySelector('[aria-invalid="true"]')?.focus();
}
