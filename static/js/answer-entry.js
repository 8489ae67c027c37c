// The inputs in which staff transcribe answers, on the review page and on the typing page.
const BLANK_MARK = "-";

function selectInput(input) {
  input.focus({ preventScroll: true });
  input.select();
  input.scrollIntoView({ block: "nearest" });
}

// The live preview is that of students' inputs, which have no mark for a blank.
document.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
  for (const name of new Set(formData.keys())) {
    const values = formData.getAll(name);
    formData.delete(name);
    for (const value of values) formData.append(name, value.trim() === BLANK_MARK ? "" : value);
  }
});

// A message about the text no longer applies once the text is edited. Its space stays, so that nothing moves.
document.addEventListener("input", ({ target }) => {
  if (!target.matches("input[type=text]")) return;
  target.removeAttribute("aria-invalid");
  for (const element of target.closest("[data-entry]")?.querySelectorAll("[data-about-text]") ?? []) element.classList.add("outdated");
});
