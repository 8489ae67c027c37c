// Uploads scans as they are chosen, and updates the page around the form without reloading it.
import { listenForFiles, Upload } from "./uploads.js";

// In milliseconds. Hundreds of photographs share a few updates.
const REFRESH_DELAY = 1000;
// By HTTP status. A redirect to the sign-in page ends with a 200 that is not JSON.
const REFUSAL_REASONS = {
  200: "You are signed out. Sign in again in another tab, then try again.",
  403: "You can no longer upload here. Reload this page to see why.",
  404: "This assignment is no longer available.",
  507: "The server has too little free disk space. Split the file, or tell the site's administrator.",
};
// An attempt can send gigabytes, so a person decides about further ones.
const MAX_RETRY_COUNT = 3;

let refreshTimer = null;

function scheduleRefresh(delay) {
  refreshTimer ??= setTimeout(() => {
    refreshTimer = null;
    htmx.trigger("#scan-refresh", "refresh");
  }, delay);
}

class ScanForm {
  uploads = new Set();
  refusalPrefix = "Not uploaded.";
  savedCount = 0;
  repeatedNames = [];

  constructor(form) {
    [this.section, this.filesUrl, this.maxBytes] = [form, form.action, Number(form.dataset.maxBytes)];
    this.received = form.querySelector("[data-received]");
    this.announcer = form.querySelector("[data-announcer]");
    form.querySelector("[data-picker]").hidden = false;
    form.querySelector("[data-plain-form]").remove();
    listenForFiles(form, (files) => this.addFiles(files));
    window.addEventListener("beforeunload", (event) => this.unsavedCount && event.preventDefault());
    // Cancelling a file that is still queued ends no request.
    form.addEventListener("click", () => this.renderSummary());
  }

  get parameters() {
    return { csrfmiddlewaretoken: getCsrfToken() };
  }

  get unsavedCount() {
    return [...this.uploads].filter((upload) => upload.isUnsaved).length;
  }

  addFiles(files) {
    if (!this.unsavedCount) [this.savedCount, this.repeatedNames] = [0, []];
    for (const file of files) this.uploads.add(new Upload(this, file));
    this.renderSummary();
  }

  handleUploadResponse(upload, request) {
    const { outcome, reason } = (request.status === 200 && request.response) || {};
    if (outcome === "unsupported") upload.refuse(outcome, reason);
    else if (outcome) {
      if (outcome === "saved") this.savedCount += 1;
      else this.repeatedNames.push(upload.file.name);
      upload.remove();
      scheduleRefresh(REFRESH_DELAY);
    } else if (request.status in REFUSAL_REASONS) upload.refuse("refused", REFUSAL_REASONS[request.status]);
    else if (upload.failureCount < MAX_RETRY_COUNT) upload.scheduleRetry(request);
    else upload.refuse("refused", request.status ? "The server or its file storage is not available." : "The connection failed.");
  }

  handleUploadEnd() {
    this.renderSummary();
  }

  renderSummary() {
    const formatCount = (count) => `${count} file${count === 1 ? "" : "s"}`;
    const { savedCount, unsavedCount, repeatedNames } = this;
    const refusedCount = this.uploads.size - unsavedCount;
    const repeated = repeatedNames.length === 1 ? `${repeatedNames[0]} was` : `${repeatedNames.length} files were`;
    const sentences = [
      savedCount && `Uploaded ${formatCount(savedCount)}.`,
      repeatedNames.length && `${repeated} uploaded before, and changed nothing.`,
      refusedCount && `${formatCount(refusedCount)} not uploaded.`,
      unsavedCount && `${formatCount(unsavedCount)} to go: keep this page open.`,
    ];
    const summary = sentences.filter(Boolean).join(" ");
    this.received.textContent = summary;
    if (!unsavedCount && (savedCount || repeatedNames.length)) this.announcer.textContent = summary;
  }
}

// A finished job asks for a reload, which would abort the uploads and close the file dialog.
function replaceReload(event) {
  if (!event.detail.xhr.getResponseHeader("HX-Refresh")) return;
  event.preventDefault();
  scheduleRefresh(0);
}

// A refresh can detach the progress panel during its request, and its events then no longer bubble.
document.addEventListener("htmx:beforeRequest", ({ target }) => target.addEventListener("htmx:beforeOnLoad", replaceReload));

const form = document.querySelector("[data-scan-form]");
if (form) new ScanForm(form);
