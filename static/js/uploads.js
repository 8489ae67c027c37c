// Uploads each file in its own request, with progress and retries. written-work.js and scan-upload.js use it.
export const SCRIPT_HEADERS = { "X-Requested-With": "XMLHttpRequest" };

// Browsers open six connections to a server, and saves of text need the others.
const MAX_REQUEST_COUNT = 4;
// In milliseconds. A request is repeated if it sends nothing for STALL_TIMEOUT; the wait for its response has no limit.
const STALL_TIMEOUT = 45_000, MAX_BACKOFF = 15_000;

const queue = [];
const activeUploads = new Set(), failedUploads = new Set();
let uploadCount = 0, retryTimer = null;

// One body is sent at a time, so files arrive in the order in which they were chosen, and each as early as possible.
function sendNextUpload() {
  if (activeUploads.size < MAX_REQUEST_COUNT && [...activeUploads].every((upload) => upload.isBodySent)) queue.shift()?.send();
}

// They share one timer, so that they retain their order after an interruption.
function retryFailedUploads() {
  clearTimeout(retryTimer);
  retryTimer = null;
  for (const upload of [...failedUploads].sort((first, second) => first.index - second.index)) upload.enqueue();
}

window.addEventListener("online", retryFailedUploads);

// Calls `addFiles` with the files that are chosen in the inputs of `section`, or dropped on it.
export function listenForFiles(section, addFiles) {
  for (const input of section.querySelectorAll("[type=file]")) {
    input.addEventListener("change", () => {
      addFiles(input.files);
      input.value = "";
    });
  }
  for (const name of ["dragover", "dragleave", "drop"]) {
    section.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      section.classList.toggle("is-drop-target", name === "dragover");
      if (name === "drop") addFiles(event.dataTransfer.files);
    });
  }
}

// A file that is dropped beside its section would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

export class Upload {
  index = uploadCount++;
  // "" until the server has accepted or refused the file.
  outcome = "";
  failureCount = 0;

  // `field` is the WrittenField or ScanForm that gets `file`. Its section includes `components/upload_list.html`.
  constructor(field, file) {
    [this.field, this.file] = [field, file];
    this.row = field.section.querySelector("[data-upload-template]").content.firstElementChild.cloneNode(true);
    this.progress = this.row.querySelector("progress");
    this.retryButton = this.row.querySelector("[data-retry]");
    this.cancelButton = this.row.querySelector("[data-cancel]");
    this.row.querySelector("[data-name]").textContent = this.progress.ariaLabel = file.name;
    this.retryButton.addEventListener("click", () => (this.outcome ? this.enqueue() : retryFailedUploads()));
    this.cancelButton.addEventListener("click", () => this.remove());
    field.section.querySelector("[data-uploads]").append(this.row);
    if (file.size <= field.maxBytes) this.enqueue();
    else this.refuse("too-large", `It has ${Math.ceil(file.size / 2 ** 20)} MB, and the limit is ${field.maxBytes / 2 ** 20} MB.`);
  }

  // A refused file has had its answer, so it does not keep the user on the page.
  get isUnsaved() {
    return ["", "needs-consent"].includes(this.outcome);
  }

  showUnsavedWork() {
    if (!this.outcome) this.render("Wait for this file, or cancel it, before you go on.", { canRetry: !this.retryButton.hidden });
    this.row.scrollIntoView({ block: "center" });
  }

  render(message, { hasFailed = false, canRetry = false } = {}) {
    this.row.querySelector("[data-message]").textContent = message;
    this.row.classList.toggle("has-failed", hasFailed);
    [this.progress.hidden, this.retryButton.hidden] = [hasFailed, !canRetry];
    this.cancelButton.textContent = this.outcome ? "Dismiss" : "Cancel";
    // Cancelling cannot recall a file that the server has received.
    this.cancelButton.hidden = activeUploads.has(this) && this.isBodySent;
    if (hasFailed) this.field.announcer.textContent = `${this.file.name}: ${message}`;
  }

  enqueue() {
    failedUploads.delete(this);
    [this.outcome, this.progress.value] = ["", 0];
    this.render("Waiting…");
    queue.push(this);
    sendNextUpload();
  }

  send() {
    const body = new FormData(), sentAt = performance.now();
    for (const [name, value] of Object.entries(this.field.parameters)) body.set(name, value);
    body.set("file", this.file);
    // fetch() does not report the progress of an upload.
    const request = (this.request = new XMLHttpRequest());
    const restartStallTimer = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => request.abort(), STALL_TIMEOUT);
    };
    request.upload.addEventListener("progress", ({ loaded, total }) => {
      this.progress.value = loaded / total;
      restartStallTimer();
    });
    request.upload.addEventListener("load", () => {
      clearTimeout(this.timer);
      this.isBodySent = true;
      this.progress.removeAttribute("value");
      this.render("Processing…");
      sendNextUpload();
    });
    request.addEventListener("loadend", () => {
      clearTimeout(this.timer);
      activeUploads.delete(this);
      if (this.row.isConnected) this.handleResponse(request, sentAt);
      sendNextUpload();
      this.field.handleUploadEnd();
    });
    request.open("POST", this.field.filesUrl);
    request.responseType = "json";
    for (const [name, value] of Object.entries(SCRIPT_HEADERS)) request.setRequestHeader(name, value);
    this.isBodySent = false;
    activeUploads.add(this);
    this.render("Uploading…");
    restartStallTimer();
    request.send(body);
  }

  handleResponse(request, sentAt) {
    if (request.status === 413) this.refuse("too-large", "It is larger than the server accepts.");
    else this.field.handleUploadResponse(this, request, sentAt);
  }

  scheduleRetry(request, limitDelay = (delay) => delay) {
    this.failureCount += 1;
    const delay = Number(request.getResponseHeader("Retry-After")) * 1000 || Math.min(1000 * 2 ** this.failureCount, MAX_BACKOFF);
    this.render("Not received yet. Trying again…", { hasFailed: true, canRetry: true });
    failedUploads.add(this);
    retryTimer ??= setTimeout(retryFailedUploads, limitDelay(delay * (1 + Math.random() / 2)));
  }

  refuse(outcome, reason) {
    this.outcome = outcome;
    this.render(`${this.field.refusalPrefix} ${reason}`, { hasFailed: true, canRetry: outcome === "refused" });
  }

  remove() {
    if (this.row.contains(document.activeElement)) this.field.received.focus({ preventScroll: true });
    this.row.remove();
    this.field.uploads.delete(this);
    if (queue.includes(this)) queue.splice(queue.indexOf(this), 1);
    failedUploads.delete(this);
    this.request?.abort();
  }
}
