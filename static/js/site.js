// Show an alert when an htmx request fails.
const failureAlert = document.getElementById("request-failed");
let failedSource = null;

// Only a request from the element that failed clears the alert: a successful preview does not imply a saved answer.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && (detail.elt === failedSource || !failedSource?.isConnected)) failureAlert.hidden = true;
});
for (const eventName of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(eventName, ({ detail }) => {
    if (scheduleRetry(detail)) return;
    if (!detail.elt.closest("[data-quiet-failure]")) [failureAlert.hidden, failedSource] = [false, detail.elt];
  });
}

// An overloaded server refuses a request with 503 and Retry-After. Resend it with the same parameters.
const MAX_RETRY_COUNT = 5;
const retryNotice = document.getElementById("request-retrying");
const retries = new Map(); // By source element: { count, timer }. `timer` is null while the retry is in flight.

function updateRetryNotice() {
  retryNotice.hidden = [...retries.keys()].every((source) => source.closest("[data-quiet-failure]"));
}

function cancelRetry(source) {
  clearTimeout(retries.get(source)?.timer);
  retries.delete(source);
  updateRetryNotice();
}

function scheduleRetry({ elt: source, xhr, requestConfig }) {
  const delaySeconds = xhr.status === 503 ? parseInt(xhr.getResponseHeader("Retry-After"), 10) : NaN;
  const retry = { count: (retries.get(source)?.count ?? 0) + 1 };
  cancelRetry(source);
  if (Number.isNaN(delaySeconds) || retry.count > MAX_RETRY_COUNT) return false;
  // The jitter keeps a whole class from retrying at one instant.
  retry.timer = setTimeout(() => {
    if (!source.isConnected) return cancelRetry(source);
    retry.timer = null;
    // A network error rejects the promise, and is also reported by htmx:sendError.
    htmx.ajax(requestConfig.verb, requestConfig.path, { source, values: requestConfig.formData }).catch(() => {});
  }, delaySeconds * 1000 * (1 + Math.random() / 2));
  retries.set(source, retry);
  if (source === failedSource) failureAlert.hidden = true;
  updateRetryNotice();
  return true;
}

// A new request from the same element replaces a scheduled retry, which would overwrite it with older values.
document.addEventListener("htmx:beforeSend", ({ detail: { elt: source, xhr } }) => {
  const retry = retries.get(source);
  if (retry?.timer) cancelRetry(source);
  else if (retry) xhr.addEventListener("loadend", () => retries.get(source) === retry && cancelRetry(source));
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !window.confirm(question)) event.preventDefault();
});

// Signing in from another tab rotates the CSRF token, so every script sends the current one.
function getCsrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? document.querySelector("[name=csrfmiddlewaretoken]")?.value ?? "";
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.parameters.csrfmiddlewaretoken) detail.parameters.csrfmiddlewaretoken = getCsrfToken();
});

// A filter that updates through htmx also updates the URL, for reloading, sharing and the Back button.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && detail.elt.matches("[data-update-url]")) history.replaceState(null, "", detail.xhr.responseURL);
});

// htmx can omit or confuse the button of a queued request, which would turn a hint request into an answer.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  const button = detail.triggeringEvent?.submitter;
  if (button?.name === "action" || (button?.name && button.hasAttribute("form"))) detail.parameters[button.name] = button.value;
});

// The server treats equal forms with an equal key as one submission. Loading a page changes the tab's key, so
// Back and resubmit is a new submission, unless the first one led to an error page or to no page.
const [navigationTiming] = performance.getEntriesByType("navigation");
const shouldKeepKey = navigationTiming?.type === "back_forward" || navigationTiming?.responseStatus >= 400;
if (!shouldKeepKey || !sessionStorage.getItem("idempotencyKey")) {
  sessionStorage.setItem("idempotencyKey", crypto.getRandomValues(new BigUint64Array(4)).join("-"));
}
document.addEventListener("formdata", ({ formData }) => {
  if (formData.has("csrfmiddlewaretoken")) formData.set("idempotency_key", sessionStorage.getItem("idempotencyKey") ?? "");
});
