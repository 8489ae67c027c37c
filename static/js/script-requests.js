// Sends the requests of the pages that save in the background: rubric grading and the review of answers.
const REQUEST_TIMEOUT_MS = 20_000;

// Return the JSON response, with `error` set if the request failed. Without `fields` it is a GET.
async function sendRequest(url, fields) {
  const body = fields && new URLSearchParams(fields);
  // Without these two the server stores no response for a repeat. Saving twice changes nothing.
  for (const name of ["csrfmiddlewaretoken", "idempotency_key"]) body?.delete(name);
  const headers = { Accept: "application/json", "X-CSRFToken": getCsrfToken() };
  try {
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, signal, redirect: "manual" });
    if (response.ok) return await response.json();
    if (response.type === "opaqueredirect") return { error: "You have been signed out. Save again to sign in.", isSignedOut: true };
    return { error: `The server refused it, with status ${response.status}. Try again in a moment.` };
  } catch {
    return { error: "The server did not answer. Check your connection, and save again." };
  }
}

// Post `fields` so that the request outlives the page.
function sendFinalRequest(url, fields) {
  const headers = { "X-CSRFToken": getCsrfToken() };
  fetch(url, { method: "POST", body: new URLSearchParams(fields), headers, keepalive: true }).catch(() => {});
}
