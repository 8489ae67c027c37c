// For a page whose forms are saved one at a time. Carries the edits in the other forms across a save and its preview.
// A form takes part if it has an id and includes `components/unsaved_badge.html`.
(() => {
  const STORAGE_KEY = `unsavedEdits:${location.pathname}`;
  // The hidden version fields go with an edit, so that a colleague's change is still reported.
  const FIELD_SELECTOR = "textarea, select, input:not([type=hidden], [type=checkbox]), [name$='-was'], [name=version]";
  const forms = [...document.querySelectorAll("form:has(.unsaved-badge)")];
  let isSubmitting = false;

  const listFields = (form) => [...form.querySelectorAll(FIELD_SELECTOR)];
  const getKey = (field) => `${field.form.id}:${field.name}`;
  const hasEdits = (form) => listFields(form).some((field) => field.value !== (field.defaultValue ?? ""));
  const updateBadge = (form) => (form.querySelector(".unsaved-badge").hidden = !hasEdits(form));

  const storedValues = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? {};
  sessionStorage.removeItem(STORAGE_KEY);
  for (const form of forms) {
    for (const field of listFields(form)) field.value = storedValues[getKey(field)] ?? field.value;
    updateBadge(form);
    form.addEventListener("input", () => updateBadge(form));
  }

  document.querySelector("main").addEventListener("submit", ({ target }) => {
    const fields = forms.filter((form) => form !== target && hasEdits(form)).flatMap(listFields);
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(Object.fromEntries(fields.map((field) => [getKey(field), field.value]))));
    isSubmitting = true;
  });

  addEventListener("beforeunload", (event) => {
    if (!isSubmitting && forms.some(hasEdits)) event.preventDefault();
    isSubmitting = false;
  });
})();
