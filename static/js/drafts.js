// Saves each draft as it is typed, and shows the state that the server sends (grading/delivery/quiz/selectors.py).
// The page itself knows only which entries are unconfirmed. quiz.js and homework.js start it.
const pollUrl = document.querySelector("[data-clock]").dataset.clock;
const notices = document.querySelectorAll("[data-notice]");
const initialState = JSON.parse(document.getElementById("quiz-state").textContent);
export const instanceId = document.querySelector("[name=sitting]").value;
// Identifies this page load. The ordering of entries is described in grading/scores/drafts.py.
const writer = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

// All in milliseconds.
const DEBOUNCE_DELAY = 400, POLL_INTERVAL = 30_000, FAST_POLL_INTERVAL = 10_000;
const REQUEST_TIMEOUT = 10_000, FINAL_PERIOD = 15_000, TICK_INTERVAL = 100;
const MIN_RESEND_INTERVAL = 300, DEADLINE_MARGIN = 2000, MAX_BACKOFF = 4000, MAX_RETRY_AFTER = 60_000;

// Browsers reject a keepalive request once the bodies of all of them exceed 64 kB.
const MAX_KEEPALIVE_LENGTH = 8000;

const fields = [];
// The callbacks follow each render and each extension of the deadline. A page with a clock polls while it is hidden.
const page = { onRender() {}, onExtension() {}, hasClock: false };

// Local times come from performance.now(), which is monotonic and independent of the device's clock.
const renderedAt = performance.getEntriesByType("navigation")[0]?.responseStart || performance.now();
let isOpen = initialState.open, allowedUntil = initialState.ends, stateReceivedAt = renderedAt;
let deadline = renderedAt + initialState.ends - initialState.now;
let lateWindow = initialState.ends - initialState.due;
let error = "", failureCount = 0;
let isPolling = false, lastContactAt = renderedAt, pollNotBefore = 0, pollJitter = Math.random();
let wallClockOffset = Date.now() - performance.now();

export const getTimeLeft = () => deadline - performance.now();
// The time until a save would be late, which on homework happens at the due time and again at the close.
const getTimeUntilLate = () => getTimeLeft() - (getTimeLeft() > lateWindow ? lateWindow : 0);
export const isEditable = () => isOpen && getTimeLeft() > 0;

// localStorage preserves an unsaved entry across page loads. It may be full or disabled, so errors are ignored.
function readStoredEntry(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

// An `entry` of null removes the key.
function writeStoredEntry(key, entry) {
  try {
    if (entry === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(entry));
  } catch {}
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Returns the name of the notice for a failed response.
async function getErrorName(response) {
  if (response.type === "opaqueredirect") return "signed-out";
  if (response.status >= 500 || [408, 429].includes(response.status)) return "offline";
  return (await response.json().catch(() => null))?.error ?? "rejected";
}

// Resolves to { state } on success, and otherwise to { retryDelay }.
export async function requestState(url, options = {}) {
  const sentAt = performance.now();
  let retryAfter = 0, errorName = "offline";
  try {
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT);
    const response = await fetch(url, { ...options, redirect: "manual", signal });
    if (response.ok) {
      const state = await response.json();
      applyState(state, sentAt);
      [error, failureCount] = ["", 0];
      return { state };
    }
    retryAfter = Math.min(Number(response.headers.get("Retry-After")) * 1000 || 0, MAX_RETRY_AFTER);
    errorName = await getErrorName(response);
  } catch {
    // A network error, a timeout, or a body that is not the state.
  } finally {
    [lastContactAt, pollJitter] = [performance.now(), Math.random()];
  }
  // An overloaded server rejects polls first, so a rejected poll does not imply that saving fails.
  if (!retryAfter || options.method === "POST") error = errorName;
  failureCount += 1;
  const backoff = Math.min(500 * 2 ** failureCount, MAX_BACKOFF) * (0.5 + Math.random() / 2);
  const retryDelay = retryAfter ? retryAfter * (1 + Math.random() / 2) : backoff;
  pollNotBefore = Math.max(pollNotBefore, performance.now() + retryDelay);
  return { retryDelay };
}

// Responses to overlapping requests can arrive in any order, so they may only extend the deadline or close the quiz.
export function applyState(state, sentAt) {
  for (const field of fields) field.applyState(state.entries[field.number], sentAt, state.now);
  if (sentAt < stateReceivedAt && state.ends <= allowedUntil && state.open) return;
  if (state.ends > allowedUntil) page.onExtension();
  [isOpen, allowedUntil, stateReceivedAt] = [state.open, state.ends, performance.now()];
  [deadline, lateWindow] = [stateReceivedAt + state.ends - state.now, state.ends - state.due];
}

// Shortens a delay that would end too near the deadline or after it.
export function limitDelay(delay) {
  const timeLeft = getTimeUntilLate();
  if (timeLeft <= 0 || delay <= timeLeft - DEADLINE_MARGIN) return delay;
  return Math.min(delay, timeLeft * (0.25 + Math.random() / 4));
}

// A table's cells or the ticked options are stored as one text, as in bayes_engine/answers/cells.py.
function joinFields(fields) {
  if (fields.length === 1) return fields[0];
  const values = fields.map((field) => field.trim().replaceAll(";", "\uff1b"));
  return values.some(Boolean) ? values.join("; ").trim() : "";
}

const splitFields = (text) => text.split(";").map((field) => field.trim().replaceAll("\uff1b", ";"));
const isCheckable = (input) => ["radio", "checkbox"].includes(input.type);

export class AnswerField {
  pollInterval = POLL_INTERVAL;
  // Whether an entry typed just now replaces another page's without a question.
  overwritesOtherPage = true;

  constructor(section) {
    this.section = section;
    this.number = section.dataset.number;
    this.key = `quiz-entry-${section.dataset.key}`;
    this.status = section.querySelector("[data-status]");
    this.conflictButtons = section.querySelector("[data-conflict]");
    this.inputs = [...section.querySelectorAll("[name^=answer-]")];
    this.serverState = initialState.entries[this.number];
    [this.stateReceivedAt, this.serverTime] = [renderedAt, initialState.now];
    // The newest entry that the server has not stored, and the outcome that has stopped its retries, if any.
    this.pending = null;
    this.rejection = this.rejectionReason = "";
    this.lastSequence = this.sendAt = this.retryAt = 0;
    this.requests = new Map();
    this.isFromOtherPage = false;

    const storedEntry = readStoredEntry(this.key);
    if (this.text !== this.serverState.text) this.queueEntry();
    else if (storedEntry && storedEntry.text !== this.text) {
      this.text = storedEntry.text;
      this.pending = { ...storedEntry, isDelayed: true };
    } else writeStoredEntry(this.key, null);
    section.addEventListener("input", ({ target, detail }) => {
      if (this.inputs.includes(target) && !detail?.isProgrammatic) {
        // While an entry is pending, the input does not show newer server state, so typing does not acknowledge it.
        this.queueEntry(this.overwritesOtherPage ? undefined : this.pending?.baseSequence);
      }
    });
    section.addEventListener("focusout", () => this.flush());
    this.conflictButtons.addEventListener("click", ({ target }) => this.resolveConflict(target.dataset.keep));
  }

  get isUnsaved() {
    return Boolean(this.pending);
  }

  get isLocked() {
    return !isEditable();
  }

  get hasAnswer() {
    return Boolean(this.serverState.text.trim());
  }

  // The form fields that every write sends.
  get parameters() {
    return { sitting: instanceId, csrfmiddlewaretoken: getCsrfToken() };
  }

  get text() {
    return joinFields(this.inputs.filter((input) => !isCheckable(input) || input.checked).map((input) => input.value));
  }

  set text(value) {
    const values = this.inputs.length === 1 ? [value] : splitFields(value);
    for (const [index, input] of this.inputs.entries()) {
      if (isCheckable(input)) input.checked = values.includes(input.value);
      else input.value = values[index] ?? "";
    }
    this.inputs[0].dispatchEvent(new CustomEvent("input", { bubbles: true, detail: { isProgrammatic: true } }));
  }

  queueEntry(baseSequence = this.serverState.sequence) {
    const isConflicting = this.rejection === "conflict" && baseSequence < this.serverState.sequence;
    this.lastSequence = Math.max(this.lastSequence, this.pending?.sequence ?? 0, this.serverState.sequence) + 1;
    this.pending = { text: this.text, sequence: this.lastSequence, baseSequence, writer };
    [this.rejection, this.isFromOtherPage] = [isConflicting ? "conflict" : "", false];
    writeStoredEntry(this.key, this.pending);
    this.sendAt = this.getSendTime();
    queueMicrotask(sendAndRender);
  }

  getSendTime() {
    return performance.now() + (getTimeUntilLate() < FINAL_PERIOD ? 0 : DEBOUNCE_DELAY);
  }

  showUnsavedWork() {
    this.inputs[0].focus();
  }

  clearPending() {
    // Another tab may have stored a newer entry under the same key.
    if (readStoredEntry(this.key)?.text === this.pending.text) writeStoredEntry(this.key, null);
    [this.pending, this.rejection] = [null, ""];
    if (this.text !== this.serverState.text) this.text = this.serverState.text;
  }

  resolveConflict(side) {
    if (side === "local") this.queueEntry();
    else if (side === "server") this.clearPending();
    else return;
    this.inputs[0].focus();
    this.flush();
    renderPage();
  }

  // Skips the debounce delay. Resolves when every request of this field has ended.
  flush() {
    this.sendAt = 0;
    this.sendIfDue();
    return Promise.all([...this.requests.values()].map((request) => request.promise));
  }

  sendIfDue() {
    const entry = this.pending, now = performance.now();
    if (!entry || this.rejection || this.requests.has(entry) || now < Math.max(this.sendAt, this.retryAt)) return;
    if (!this.canSendConcurrently(now)) return;
    const promise = this.postEntry(entry).finally(() => {
      this.requests.delete(entry);
      sendAndRender();
    });
    this.requests.set(entry, { promise, sentAt: now });
  }

  // One request at a time, except that near the deadline a correction must not wait for a slow reply.
  canSendConcurrently(now) {
    const requests = [...this.requests.values()], timeLeft = getTimeUntilLate();
    if (!requests.length) return true;
    if (timeLeft > FINAL_PERIOD) return false;
    // Send on a pause in typing, so that keystrokes do not use up the browser's connections.
    const isTypingPaused = !this.sendAt || now - this.sendAt >= MIN_RESEND_INTERVAL;
    return isTypingPaused || (timeLeft < 1000 && now - requests.at(-1).sentAt >= MIN_RESEND_INTERVAL);
  }

  async postEntry(entry) {
    const body = new URLSearchParams({
      ...this.parameters,
      answer: entry.text,
      sequence: entry.sequence,
      base_sequence: entry.baseSequence ?? "",
      writer: entry.writer ?? "",
    });
    const keepalive = String(body).length <= MAX_KEEPALIVE_LENGTH;
    const { state, retryDelay } = await requestState(this.section.dataset.url, { method: "POST", body, keepalive });
    if (!state) {
      entry.isDelayed = true;
      this.retryAt = performance.now() + limitDelay(retryDelay);
    } else if (this.pending === entry) {
      if (["saved", "late"].includes(state.outcome)) this.clearPending();
      // An entry typed just now is newer than the other page's. A delayed one may be older, so the student chooses.
      else if (state.outcome === "conflict" && !entry.isDelayed && this.overwritesOtherPage) {
        this.queueEntry();
        this.sendAt = 0;
      } else [this.rejection, this.rejectionReason] = [state.outcome, state.reason];
    }
  }

  applyState(state, sentAt, serverTime) {
    if (!state) return;
    const isOverlapping = sentAt < this.stateReceivedAt;
    // A late entry or a change of files does not increment the sequence.
    const mayBeNewer = state.written ? serverTime >= this.serverTime : state.status === "late";
    if (isOverlapping && state.sequence <= this.serverState.sequence && !mayBeNewer) return;
    if (isOverlapping && state.sequence < this.serverState.sequence) return;
    [this.serverState, this.stateReceivedAt, this.serverTime] = [state, performance.now(), serverTime];
    if (!this.pending && state.text !== this.text) [this.text, this.isFromOtherPage] = [state.text, true];
  }

  getStatus() {
    const { text, status, message } = this.serverState;
    if (this.rejection === "conflict") {
      return ["unsaved", `Not saved: another tab or device has ${text.trim() ? `saved “${text}”` : "cleared this answer"}.`];
    }
    if (this.rejection) return ["unsaved", "Not saved: the quiz is over, and this problem has too many late answers."];
    if (this.pending) return error || this.pending.isDelayed ? ["unsaved", "Not saved yet. Trying again…"] : ["saving", "Saving…"];
    return [status, status === "saved" && this.isFromOtherPage ? "Saved from another tab or device" : message];
  }

  render() {
    const [status, message] = this.getStatus();
    if (this.status.dataset.status !== status) this.status.dataset.status = status;
    setText(this.status, message);
    this.conflictButtons.toggleAttribute("hidden", this.rejection !== "conflict");
    for (const input of this.inputs) input.toggleAttribute(isCheckable(input) ? "disabled" : "readonly", this.isLocked);
  }
}

export const flushAll = () => Promise.all(fields.map((field) => field.flush()));

function getNoticeName() {
  if (isEditable() || (error && error !== "offline" && isOpen)) return error;
  if (fields.some((field) => field.isUnsaved && !field.rejection)) return error && error !== "offline" ? error : "time-up-unsaved";
  return isOpen ? "time-up" : "over";
}

function renderPage() {
  for (const field of fields) field.render();
  const noticeName = getNoticeName();
  for (const notice of notices) notice.toggleAttribute("hidden", notice.dataset.notice !== noticeName);
  page.onRender();
}

export function sendAndRender() {
  for (const field of fields) field.sendIfDue();
  renderPage();
}

// At most one poll is in flight, and none is sent before a Retry-After or a backoff has passed.
async function pollState() {
  if (isPolling || performance.now() < pollNotBefore) return;
  isPolling = true;
  await requestState(`${pollUrl}?${new URLSearchParams({ sitting: instanceId })}`);
  isPolling = false;
  sendAndRender();
}

function isPollDue() {
  const timeLeft = getTimeLeft();
  if (fields.some((field) => field.requests.size) || (document.hidden && !(isOpen && page.hasClock))) return false;
  // The whole class reaches 00:00 together, so jitter spreads out the polls.
  if (isOpen && timeLeft <= 0) return performance.now() - Math.max(lastContactAt, deadline) > 2000 * pollJitter;
  const usualInterval = document.hidden || !isOpen ? POLL_INTERVAL : Math.min(...fields.map((field) => field.pollInterval));
  const interval = error || (isOpen && timeLeft < 60_000) ? FAST_POLL_INTERVAL : usualInterval;
  return performance.now() - lastContactAt > interval * (1 - pollJitter / 5);
}

function tick() {
  // performance.now() can stop while the device sleeps. Detect that as drift from the wall clock.
  const offset = Date.now() - performance.now();
  if (Math.abs(offset - wallClockOffset) > 2000) lastContactAt = -Infinity;
  wallClockOffset = offset;
  sendAndRender();
  if (isPollDue()) pollState();
}

// Starts saving `pageFields`. The options are described at `page`.
export function startAutosave(pageFields, options = {}) {
  fields.push(...pageFields);
  Object.assign(page, options);
  setInterval(tick, TICK_INTERVAL);
  document.addEventListener("visibilitychange", () => (document.hidden ? flushAll() : pollState()));
  window.addEventListener("online", () => {
    pollNotBefore = 0;
    for (const field of fields) field.retryAt = 0;
    sendAndRender();
    pollState();
  });
  window.addEventListener("pagehide", flushAll);
  window.addEventListener("beforeunload", (event) => {
    if (fields.some((field) => field.isUnsaved)) event.preventDefault();
  });
  sendAndRender();
}
