// The grading page's keyboard shortcuts. A control names its key in `data-shortcut`.
(() => {
  const STORAGE_KEY = "gradingShortcuts";
  const enabledInput = document.getElementById("shortcuts-enabled");
  enabledInput.checked = localStorage.getItem(STORAGE_KEY) !== "off";
  enabledInput.addEventListener("change", () => localStorage.setItem(STORAGE_KEY, enabledInput.checked ? "on" : "off"));

  const focusWork = () => document.getElementById("student-name").focus({ preventScroll: true });
  const focusItemPoints = () => document.getElementById("new-item-points").focus();
  const saveGrade = () => document.querySelector("#grade-form [value=save]")?.click();

  function toggleDetails(id) {
    const details = document.getElementById(id);
    if (details?.toggleAttribute("open")) details.scrollIntoView({ block: "nearest" });
  }

  function activateControl(control) {
    if (!control.matches("button, summary, [type=checkbox]")) return control.focus();
    control.closest("label")?.scrollIntoView({ block: "nearest" });
    control.click();
  }

  const commands = {
    "+": () => workViewer.changeZoom(1),
    "=": () => workViewer.changeZoom(1),
    "-": () => workViewer.changeZoom(-1),
    "/": () => document.getElementById("student-search")?.focus(),
    "?": () => document.getElementById("shortcuts-title").focus(),
    e: () => toggleDetails("spare-sheets"),
    q: () => toggleDetails("question"),
    r: () => workViewer.rotateVisiblePage(),
    s: () => toggleDetails("solution"),
    w: () => toggleDetails("whole-paper"),
  };

  function findCommand({ key, code, target, ctrlKey, metaKey, altKey }) {
    const isTyping = target.matches("textarea, select, input:not([type=checkbox])");
    if (key === "Enter" && (ctrlKey || metaKey) && !target.closest("a")) return saveGrade;
    if (key === "Enter" && target.name === "item-text" && !target.form.elements["item-points"].value) return focusItemPoints;
    if (key === "Escape" && isTyping) return focusWork;
    if (isTyping || ctrlKey || metaKey || altKey || !enabledInput.checked) return null;
    if (key === "Enter") return target.closest("a, button, summary") ? null : saveGrade;
    // French keyboards need Shift for digits, and German ones for "=" and "/".
    const name = (!"+=/".includes(key) && code.match(/^Digit(\d)$/)?.[1]) || key.toLowerCase();
    const control = document.querySelector(`#grade-form [data-shortcut="${CSS.escape(name)}"]`);
    if (!control) return commands[name];
    return () => activateControl(control);
  }

  document.addEventListener("keydown", (event) => {
    if (event.isComposing || event.defaultPrevented || event.target.closest("dialog")) return;
    const command = findCommand(event);
    // A held Enter also repeats a button's click and an input's implicit submission.
    if (command || (event.repeat && event.key === "Enter" && !event.target.matches("textarea"))) event.preventDefault();
    if (command && !event.repeat && !document.getElementById("grade-form").inert) command();
  });

  // After a mouse click, Enter must save instead of pressing the same control again.
  document.addEventListener("click", (event) => {
    const { target, detail: clickCount } = event;
    if (clickCount && target.closest(".page-tools button, #submission summary, #full-marks, [data-saved-comment]")) focusWork();
    // The text of a new item must not be read as shortcuts, so its input gets the focus at once.
    const details = target.closest(".rubric-add > summary")?.parentElement;
    if (!details || details.open) return;
    event.preventDefault();
    details.open = true;
    details.querySelector("input").focus();
    details.scrollIntoView({ block: "nearest" });
  });
})();
