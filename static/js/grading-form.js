// The grading page's form: its running total, full marks, and whether it has unsaved changes.
const gradeForm = (() => {
  const GRADE_FIELDS = ["items", "no_credit", "adjustment", "comment", "withdraws_override"];
  const initialStates = new WeakMap();

  const listItems = (form) => [...form.querySelectorAll("[name=items]")];
  const sumPoints = (items) => items.reduce((sum, item) => sum + Number(item.dataset.points), 0);
  const roundPoints = (points) => Math.round(points * 100 + 1e-7) / 100;

  function serializeState(form) {
    const inputs = [...form.querySelectorAll("input:not([type=hidden]), textarea")];
    const filled = inputs.filter((input) => (input.type === "checkbox" ? input.checked : input.value));
    return filled.map((input) => `${input.name}=${input.value}`).join("&");
  }

  function hasChanges(form) {
    const initialState = initialStates.get(form) ?? serializeState(form);
    return "hasChanges" in form.dataset || serializeState(form) !== initialState;
  }

  // Record the state that later changes are compared with.
  function trackChanges(form) {
    if (!initialStates.has(form)) initialStates.set(form, serializeState(form));
  }

  // The server refuses an empty grade too. Checking here keeps the page on the same student.
  function isEmpty(form) {
    return !form.querySelector(".rubric-choices :checked") && !form.elements.adjustment.value.trim();
  }

  function showError(form, message) {
    const notice = form.querySelector("#grade-error");
    [notice.textContent, notice.hidden] = [message, !message];
    if (message) notice.scrollIntoView({ block: "nearest" });
  }

  function updateTotal(form) {
    const maximum = Number(form.dataset.maximum);
    const adjustment = Number(form.elements.adjustment.value.replace(",", ".").replace(/[−–]/, "-")) || 0;
    const sum = sumPoints(listItems(form).filter((item) => item.checked)) + adjustment;
    const points = Math.min(Math.max(sum, 0), maximum);
    form.querySelector("#rubric-points").textContent = roundPoints(points);
    form.querySelector("#problem-points").textContent = roundPoints((points / maximum) * form.dataset.fullPoints);
  }

  // Select the problem's own items, and make up any difference from the maximum with the adjustment.
  function giveFullMarks(form) {
    const items = listItems(form);
    for (const item of items) item.checked = "isOwn" in item.dataset && item.dataset.points > 0;
    const shortfall = roundPoints(form.dataset.maximum - sumPoints(items.filter((item) => item.checked)));
    form.elements.adjustment.value = shortfall > 0 ? shortfall : "";
    form.elements.adjustment.dispatchEvent(new Event("input", { bubbles: true }));
  }

  document.addEventListener("input", ({ target }) => {
    const form = target.closest("#grade-form");
    if (!form || !GRADE_FIELDS.includes(target.name)) return;
    if (target.name === "no_credit" && target.checked) {
      for (const item of listItems(form)) item.checked = false;
      form.elements.adjustment.value = "";
    } else if (["items", "adjustment"].includes(target.name)) form.elements.no_credit.checked = false;
    showError(form, "");
    updateTotal(form);
  });

  document.addEventListener("click", (event) => {
    const { target } = event;
    if (target.closest("#full-marks")) giveFullMarks(target.closest("form"));
    const button = target.closest("#grade-form [data-saved-comment]");
    if (!button) return;
    event.preventDefault();
    const { comment } = button.form.elements;
    comment.value = `${comment.value.trimEnd()}\n\n${button.dataset.savedComment}`.trimStart();
    comment.dispatchEvent(new Event("input", { bubbles: true }));
  });

  return { hasChanges, isEmpty, serializeState, showError, trackChanges };
})();
