// A written answer: its text is a draft, and its files are uploaded to grading/delivery/written/views.py.
import { AnswerField, applyState, flushAll, instanceId, isEditable, limitDelay, requestState, sendAndRender, setText } from "./drafts.js";
import { listenForFiles, SCRIPT_HEADERS, Upload } from "./uploads.js";

// In milliseconds.
const DEBOUNCE_DELAY = 1500, MAX_SAVE_DELAY = 10_000, RELOAD_RETRY_DELAY = 5000;
const ACTION_MESSAGES = { remove: "The file is removed.", restore: "Your on-time version counts again.", adopt: "It is handed in." };

export class WrittenField extends AnswerField {
  // A photograph may come from another device.
  pollInterval = 12_000;
  // One keystroke in a stale tab must not erase paragraphs.
  overwritesOtherPage = false;
  uploads = new Set();
  refusalPrefix = "Not handed in.";

  constructor(section) {
    super(section);
    this.filesUrl = section.dataset.filesUrl;
    this.received = section.querySelector("[data-received]");
    this.announcer = section.querySelector("[data-announcer]");
    // A quiz has neither.
    this.consentNotice = section.querySelector("[data-consent]");
    this.consentBox = section.querySelector("[name=late-consent]");
    this.fileInputs = [...section.querySelectorAll("[type=file]")];
    this.maxBytes = Number(this.fileInputs[0].dataset.maxBytes);
    this.filesKey = this.serverState.written.files_key;
    this.reloadAt = 0;

    section.querySelector("[data-picker]").hidden = false;
    section.addEventListener("click", (event) => this.handleClick(event));
    this.consentBox?.addEventListener("change", () => this.resendAfterConsent());
    listenForFiles(section, (files) => this.addFiles(files));
    section.addEventListener("paste", (event) => {
      // A word processor also puts a picture of the copied text on the clipboard.
      const { files, types } = event.clipboardData;
      if (!files.length || types.includes("text/rtf") || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.addFiles(files);
    });
  }

  get isUnsaved() {
    return super.isUnsaved || [...this.uploads].some((upload) => upload.isUnsaved);
  }

  get isAwaitingConsent() {
    return this.serverState.written.needs_consent && !this.consentBox.checked;
  }

  get isLocked() {
    return super.isLocked || this.serverState.written.is_closed || this.isAwaitingConsent;
  }

  get hasAnswer() {
    return this.serverState.written.is_handed_in;
  }

  get parameters() {
    return { ...super.parameters, "late-consent": this.consentBox?.checked ? this.number : "" };
  }

  // Each save stores a version, so it waits for a longer pause. Typing without a pause is saved too.
  getSendTime() {
    const now = performance.now();
    if (this.sendAt <= now) this.latestSendTime = now + limitDelay(MAX_SAVE_DELAY);
    return Math.min(now + limitDelay(DEBOUNCE_DELAY), this.latestSendTime ?? Infinity);
  }

  showUnsavedWork() {
    const upload = [...this.uploads].find((candidate) => candidate.isUnsaved);
    if (upload) upload.showUnsavedWork();
    else super.showUnsavedWork();
  }

  resendAfterConsent() {
    if (this.consentBox.checked) {
      if (this.rejection === "needs-consent") this.rejection = "";
      for (const upload of this.uploads) if (upload.outcome === "needs-consent") upload.enqueue();
    }
    sendAndRender();
  }

  // While the field is locked the server still decides, so that a photograph taken at the deadline is not lost.
  addFiles(files) {
    for (const file of files) this.uploads.add(new Upload(this, file));
  }

  handleUploadResponse(upload, request, sentAt) {
    const state = request.status === 200 ? request.response : null;
    // This includes a signed-out browser, about which the next poll shows a notice.
    if (!state) return upload.scheduleRetry(request, limitDelay);
    applyState(state, sentAt);
    if (!["saved", "late"].includes(state.outcome)) return upload.refuse(state.outcome, state.reason.replace(`${upload.file.name}: `, ""));
    this.announcer.textContent = `${upload.file.name} ${state.saved ? "is handed in" : "arrived late"}.`;
    upload.remove();
  }

  handleUploadEnd() {
    sendAndRender();
  }

  // Without this script, these buttons submit the page's form.
  handleClick(event) {
    const button = event.target.closest("button[formaction]");
    if (!button) return;
    event.preventDefault();
    if ("save" in button.dataset) flushAll();
    else this.postAction(button);
  }

  // Removes a file, restores the on-time version, or adopts a late entry.
  async postAction(button) {
    await this.flush();
    const body = new URLSearchParams({ ...this.parameters, [button.name]: button.value });
    const { state } = await requestState(this.filesUrl, { method: "POST", body, headers: SCRIPT_HEADERS });
    if (state?.saved) {
      if (button.name === "restore" && this.pending) this.clearPending();
      this.announcer.textContent = ACTION_MESSAGES[button.name];
      this.received.focus({ preventScroll: true });
    } else {
      const message = button.parentElement.querySelector("[role=alert]") ?? document.createElement("p");
      Object.assign(message, { className: "errorlist", role: "alert", textContent: state?.reason ?? "Nothing was changed. Try again." });
      button.after(message);
    }
    sendAndRender();
  }

  async reloadFiles() {
    const filesKey = this.serverState.written.files_key;
    this.reloadAt = Infinity;
    try {
      const options = { headers: SCRIPT_HEADERS, redirect: "error", signal: AbortSignal.timeout(30_000) };
      const response = await fetch(`${this.filesUrl}?${new URLSearchParams({ sitting: instanceId })}`, options);
      if (!response.ok) throw new Error(`The list of files returned status ${response.status}.`);
      this.received.innerHTML = await response.text();
      [this.filesKey, this.reloadAt] = [filesKey, 0];
    } catch {
      this.reloadAt = performance.now() + RELOAD_RETRY_DELAY;
    }
  }

  getStatus() {
    if (this.rejection) return ["unsaved", `Not saved. ${this.rejectionReason}`];
    if (this.pending) return super.getStatus();
    if (this.isUnsaved) return ["saving", "Not every file is handed in yet"];
    return [this.serverState.status, this.serverState.message];
  }

  render() {
    super.render();
    const { text, written } = this.serverState;
    const isDiscardable = ["conflict", "needs-consent", "closed"].includes(this.rejection);
    this.conflictButtons.toggleAttribute("hidden", !isDiscardable);
    this.conflictButtons.querySelector("[data-keep=local]").toggleAttribute("hidden", this.rejection !== "conflict");
    if (isDiscardable) setText(this.conflictButtons.querySelector("[data-saved-text]"), text || "(blank)");
    const isConsentRefused = this.rejection === "needs-consent" || [...this.uploads].some((upload) => upload.outcome === "needs-consent");
    this.consentNotice?.toggleAttribute("hidden", !(written.needs_consent && (isEditable() || isConsentRefused)));
    // Consent covers one change to on-time work. An extension or another tab can make it unnecessary.
    if (this.consentBox && !written.needs_consent) {
      this.consentBox.checked = false;
      if (this.rejection === "needs-consent") this.rejection = "";
    }
    for (const input of this.fileInputs) input.toggleAttribute("disabled", this.isLocked);
    if (written.files_key !== this.filesKey && performance.now() >= this.reloadAt) this.reloadFiles();
  }
}
