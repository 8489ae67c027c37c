// The keyboard of the page on which staff type a student's answers.
(() => {
  const form = document.getElementById("typed-answers");
  if (!form) return;
  const inputs = [...form.querySelectorAll("input[type=text]")];
  let isSubmitting = false;

  // The input after the answer of `input`. Within a table, answer-table.js has already moved the focus.
  const findNextInput = (input) => inputs.slice(inputs.indexOf(input) + 1).find((other) => other.name !== input.name);

  // It listens on the window, so that it runs after answer-table.js.
  addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey } = event;
    if (key === "Escape" && !event.isComposing) return selectInput(document.getElementById("student-search"));
    if (key !== "Enter" || event.isComposing || event.defaultPrevented || !target.matches("#typed-answers input")) return;
    event.preventDefault();
    if (event.repeat) return;
    if (event.shiftKey) return selectInput(inputs[Math.max(inputs.indexOf(target) - 1, 0)]);
    const nextInput = !(ctrlKey || metaKey) && inputs.includes(target) && findNextInput(target);
    if (nextInput) selectInput(nextInput);
    else form.requestSubmit(form.querySelector("[value=next]"));
  });

  form.addEventListener("submit", () => (isSubmitting = true));
  addEventListener("beforeunload", (event) => {
    const hasEdits = form.querySelector("[data-is-changed]") || inputs.some((input) => input.value !== input.defaultValue);
    if (hasEdits && !isSubmitting) event.preventDefault();
    isSubmitting = false;
  });

  if (!document.querySelector("[autofocus]")) {
    const refusedInput = form.querySelector(".typed-answer:has([role=alert]) input[type=text]");
    selectInput(refusedInput ?? inputs.find((input) => !input.value) ?? inputs[0]);
  }
})();
