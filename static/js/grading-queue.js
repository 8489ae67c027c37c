// Moves through the grading queue. The next submission is preloaded and shown at once, while the grade is saved
// in the background. The response to that save preloads the one after it. Without a preloaded submission, the
// form is posted as it is without this script.
(() => {
  // The form is not submitted for this long after the work changes, so that a double press cannot grade unseen work.
  const INPUT_DELAY_MS = 350;
  const RENEWAL_INTERVAL_MS = 60_000;
  const IDLE_TIMEOUT_MS = 10 * 60_000;
  const failureDialog = document.getElementById("save-failed");

  let shown = document.getElementById("submission");
  let preloaded = null;
  // Requests run one at a time, in this chain.
  let requests = Promise.resolve();
  let [isSaving, isLeaving] = [false, false];
  let [shownAt, lastInputAt, remainingCount] = [-Infinity, performance.now(), null];

  const getForm = (submission) => submission.querySelector("#grade-form");
  // The form's buttons are named "action", which hides the property.
  const getUrl = (submission) => getForm(submission).getAttribute("action");
  const getName = (submission) => submission.querySelector("#student-name").textContent;
  const announce = (text) => (document.getElementById("grading-status").textContent = text);
  const isInputBlocked = () => failureDialog.open || getForm(shown).inert || performance.now() - shownAt < INPUT_DELAY_MS;
  const enqueue = (task) => (requests = requests.then(task).catch((error) => console.warn(error)));

  function prepareSubmission(submission) {
    workViewer.addControls(submission);
    gradeForm.trackChanges(getForm(submission));
    return submission;
  }

  // The element belongs to this document, so its images load before it is shown.
  function parseSubmission(html) {
    return Object.assign(document.createElement("div"), { innerHTML: html }).querySelector("#submission");
  }

  function showSubmission(submission) {
    for (const details of submission.querySelectorAll(".reference-pane > details")) {
      details.open = document.getElementById(details.id)?.open ?? true;
    }
    const referenceOffset = shown.querySelector(".reference-pane").scrollTop;
    shown.replaceWith(submission);
    [shown, shownAt] = [submission, performance.now()];
    htmx.process(shown);
    shown.querySelector(".reference-pane").scrollTop = referenceOffset;
    history.replaceState(null, "", getUrl(shown));
    scrollTo(0, 0);
    shown.querySelector("#student-name").focus({ preventScroll: true });
  }

  function setRemainingCount(count) {
    remainingCount = count;
    document.getElementById("remaining-count").textContent = `${count} left to grade ·`;
  }

  // Post the shown form with `fields`, and replace it with the response, which keeps the grade in progress.
  async function updateForm(fields) {
    const [submission, form] = [shown, getForm(shown)];
    const [state, wasInert] = [gradeForm.serializeState(form), form.inert];
    const { html, error } = await sendRequest(getUrl(submission), [...new FormData(form), ...fields]);
    if (!html) return gradeForm.showError(form, error);
    // The grader has used the form meanwhile. The next renewal tries again.
    if (form.inert !== wasInert || gradeForm.serializeState(form) !== state) return;
    const [focusedId, offset] = [document.activeElement.id, form.querySelector(".grade-inputs").scrollTop];
    form.replaceWith(getForm(parseSubmission(html)));
    gradeForm.trackChanges(getForm(submission));
    htmx.process(getForm(submission));
    submission.querySelector(".grade-inputs").scrollTop = offset;
    const focused = getForm(submission).querySelector("[autofocus]") ?? document.getElementById(focusedId || "student-name");
    if (submission === shown && (form.inert || document.activeElement === document.body)) focused?.focus({ preventScroll: true });
  }

  // Bring the shown submission up to date with the versions in `state`, unless that would lose input.
  async function refreshShown(submission, state) {
    const form = getForm(submission);
    if (submission !== shown || state.error || form.inert) return;
    if (state.workVersion && state.workVersion !== shown.dataset.workVersion && !gradeForm.hasChanges(form)) {
      const { html } = await sendRequest(getUrl(submission));
      if (!html || form.inert || submission !== shown || gradeForm.hasChanges(form)) return;
      showSubmission(prepareSubmission(parseSubmission(html)));
      announce("This submission has changed, and is now up to date.");
    } else if (state.rubricVersion && state.rubricVersion !== form.dataset.rubricVersion) {
      // A new item is harmless, but an edit must be reported when a grade that predates it is saved.
      const isEdited = parseInt(state.rubricVersion, 10) !== parseInt(form.dataset.rubricVersion, 10);
      if ((isEdited && gradeForm.hasChanges(form)) || document.activeElement.matches("textarea, input:not([type=checkbox])")) return;
      await updateForm([["action", "refresh"]]);
      announce("The rubric has changed.");
    }
  }

  async function receiveNext(submission, state) {
    preloaded = state.html ? prepareSubmission(parseSubmission(state.html)) : null;
    await refreshShown(submission, state);
  }

  // Claim and load the submission after the shown one, and release the claim on `released`.
  async function preloadNext(released) {
    if ("returns" in getForm(shown).dataset || (preloaded && gradeForm.hasChanges(getForm(preloaded)))) return;
    const submission = shown;
    const fields = { action: "preload", other: released?.dataset.id ?? "" };
    await receiveNext(submission, await sendRequest(shown.dataset.claimsUrl, fields));
  }

  async function renewClaims() {
    const submission = shown;
    const state = await sendRequest(shown.dataset.claimsUrl, { action: "renew", other: preloaded?.dataset.id ?? "" });
    if (!state.error) setRemainingCount(state.remainingCount);
    await refreshShown(submission, state);
  }

  function advance() {
    const previous = shown;
    showSubmission(preloaded);
    preloaded = null;
    return previous;
  }

  async function saveAndAdvance() {
    const fields = [...new FormData(getForm(shown)), ["action", "save"], ["shown", preloaded.dataset.id]];
    const saved = advance();
    isSaving = true;
    const state = await sendRequest(getUrl(saved), fields);
    isSaving = false;
    if (state.error) return reportFailure(saved, state);
    announce(`Saved the grade of ${getName(saved)}.`);
    if (remainingCount && "isUngraded" in saved.dataset) setRemainingCount(remainingCount - 1);
    await receiveNext(shown, state);
  }

  // Return to the unsaved grade. The submission that was shown keeps its input, and comes next.
  function reportFailure(unsaved, { html, error, isSignedOut }) {
    preloaded = shown;
    showSubmission(html ? prepareSubmission(parseSubmission(html)) : unsaved);
    gradeForm.showError(getForm(shown), error);
    // An ordinary post leads to the sign-in page, and the server restores the grade after it.
    if (isSignedOut) getForm(shown).dataset.postsDirectly = "";
    getForm(shown).dataset.hasChanges = "";
    failureDialog.querySelector("h2 span").textContent = getName(shown);
    failureDialog.querySelector("#save-failed-reason").textContent = error.replace(/^Not saved\. /, "");
    failureDialog.showModal();
  }

  function postForm(form, action) {
    const fields = { action, discards_changes: "1" };
    for (const [name, value] of Object.entries(fields)) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
    form.elements.csrfmiddlewaretoken.value = getCsrfToken();
    isLeaving = true;
    form.submit();
  }

  // It runs after every earlier request, so the preloaded submission has arrived.
  async function runAction(submission, action) {
    getForm(submission).inert = false;
    // An earlier save has failed, or the work has been replaced.
    if (submission !== shown) return;
    const canAdvance = preloaded && !("postsDirectly" in getForm(shown).dataset);
    if (canAdvance && action === "save") await saveAndAdvance();
    else if (canAdvance && action === "skip") await preloadNext(advance());
    else postForm(getForm(shown), action);
  }

  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (form !== getForm(shown) || event.defaultPrevented) return;
    event.preventDefault();
    if (isInputBlocked()) return;
    const action = submitter?.value ?? "save";
    const isSave = ["save", "stay"].includes(action);
    // The server adds a new item that has been typed, instead of saving the grade without it.
    if (submitter?.name === "rubric_action" || (isSave && form.elements["item-text"].value.trim())) {
      form.inert = true;
      const fields = isSave ? [] : [[submitter.name, action]];
      enqueue(() => form.isConnected && updateForm(fields).finally(() => (form.inert = false)));
      return enqueue(() => preloadNext(preloaded));
    }
    if (!isSave) {
      if (gradeForm.hasChanges(form) && !confirm("Discard your changes to this grade?")) return;
    } else if (gradeForm.isEmpty(form)) return gradeForm.showError(form, form.dataset.emptyMessage);
    const submission = shown;
    // Keys that are meant for the next student must not change this grade while it waits.
    form.inert = true;
    enqueue(() => runAction(submission, action));
  });

  // A change to the grade shows that the next press of Enter is deliberate.
  document.addEventListener("input", () => (shownAt = -Infinity));
  failureDialog.addEventListener("close", () => (shownAt = performance.now()));

  addEventListener("beforeunload", (event) => {
    const unsaved = [isLeaving ? null : shown, preloaded].filter((submission) => submission);
    if (isSaving || unsaved.some((submission) => gradeForm.hasChanges(getForm(submission)))) event.preventDefault();
    isLeaving = false;
  });

  addEventListener("pagehide", () => {
    sendFinalRequest(shown.dataset.claimsUrl, { action: "release", other: preloaded?.dataset.id ?? "" });
  });

  // Claims are renewed only while somebody uses the page.
  for (const eventName of ["keydown", "pointerdown", "wheel"]) {
    const recordInput = () => {
      if (performance.now() - lastInputAt > IDLE_TIMEOUT_MS) enqueue(resumeQueue);
      lastInputAt = performance.now();
    };
    addEventListener(eventName, recordInput, { passive: true });
  }
  setInterval(() => performance.now() - lastInputAt < IDLE_TIMEOUT_MS && enqueue(renewClaims), RENEWAL_INTERVAL_MS);

  async function resumeQueue() {
    await preloadNext(preloaded);
    await renewClaims();
  }

  prepareSubmission(shown);
  shownAt = performance.now();
  enqueue(resumeQueue);
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
})();
