// Updates each {% render_written_preview %} after an input event on its textarea.
(() => {
  const DEBOUNCE_MILLISECONDS = 400;
  const RETRY_MILLISECONDS = 5000;
  const TIMEOUT_MILLISECONDS = 10_000;
  const timers = new WeakMap();

  function scheduleUpdate(preview, textarea, delay) {
    clearTimeout(timers.get(preview));
    timers.set(preview, setTimeout(() => updatePreview(preview, textarea), delay));
  }

  async function fetchPreview(url, text) {
    // Text without a delimiter has no preview, and needs no request.
    if (!/[$\\`]/.test(text)) return "";
    const response = await fetch(url, {
      method: "POST",
      body: new URLSearchParams({ text }),
      headers: { "X-CSRFToken": getCsrfToken() },
      priority: "low",
      signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
    });
    if (!response.ok) throw new Error(`The preview request returned status ${response.status}.`);
    return response.text();
  }

  // At most one request is in flight for each preview.
  async function updatePreview(preview, textarea) {
    if (!preview.isConnected || preview.ariaBusy) return;
    const text = textarea.value;
    preview.ariaBusy = "true";
    try {
      preview.innerHTML = await fetchPreview(preview.dataset.previewUrl, text);
      preview.classList.remove("stale");
      if (textarea.value !== text) scheduleUpdate(preview, textarea, DEBOUNCE_MILLISECONDS);
    } catch {
      preview.classList.add("stale");
      scheduleUpdate(preview, textarea, RETRY_MILLISECONDS * (1 + Math.random()));
    } finally {
      preview.ariaBusy = null;
    }
  }

  document.addEventListener("input", ({ target }) => {
    const preview = target.id && document.querySelector(`[data-preview-for="${CSS.escape(target.id)}"]`);
    if (preview) scheduleUpdate(preview, target, DEBOUNCE_MILLISECONDS);
  });
})();
