// Moves through the answers to review, with the next ones preloaded.
// An unchanged reading is saved in the background. An edited one waits for the server, which can refuse it.
// The answer on the page changes only on a key or a click, so that no keystroke reaches another answer.
(() => {
  const MIN_PRELOADED_COUNT = 4;
  const MAX_HISTORY_LENGTH = 50;
  const RENEWAL_INTERVAL_MS = 60_000;
  const container = document.getElementById("review-queue");
  const failureAlert = document.getElementById("review-failure");

  // An item is { id, url, card, wasShown, saving, error }. Its `card` is null once it is saved, until it is shown again.
  const createItem = (card) => ({ id: Number(card.dataset.id), url: card.querySelector("form").action, card });
  const firstCard = container.querySelector(".answer-card");
  let shown = firstCard && createItem(firstCard);
  let upcoming = [];
  const visited = [];
  const unsaved = new Set();
  let [cursorId, claimedAt, releasedIds, claimRequest] = [shown?.id, 0, [], null];
  let [isBusy, isExhausted, endHtml] = [false, false, ""];
  const openDetails = new Set();

  // The element belongs to this document, so its image loads before it is shown.
  const parseHtml = (html) => Object.assign(document.createElement("div"), { innerHTML: html }).firstElementChild;
  const listHeldItems = () => [shown, ...upcoming].filter((item) => item);
  const hasFailedSave = () => [...unsaved].some((item) => item.error);
  const toFields = (name, ids) => ids.map((id) => [name, id]);

  function showFailure({ error, isSignedOut }, prefix) {
    failureAlert.querySelector("span").textContent = `${prefix} ${isSignedOut ? "You have been signed out." : error}`;
    failureAlert.querySelector("a").hidden = !isSignedOut;
    failureAlert.hidden = false;
  }

  function clearError(item) {
    item.error = null;
    if (!hasFailedSave()) failureAlert.hidden = true;
  }

  function showItem(item) {
    for (const details of container.querySelectorAll("details")) openDetails[details.open ? "add" : "delete"](details.id);
    shown = item;
    container.replaceChildren(item?.card ?? parseHtml(endHtml));
    history.replaceState(null, "", item?.url ?? container.dataset.startUrl);
    if (!item) return container.querySelector("h2").focus();
    if (item.error) showFailure(item.error, "This answer is NOT saved.");
    item.wasShown = true;
    for (const details of container.querySelectorAll("details")) details.open = openDetails.has(details.id);
    htmx.process(container);
    if (container.getBoundingClientRect().top < 0) scrollTo(0, 0);
    reviewCard.activateCard(item.card);
  }

  function updateProgress(state) {
    document.getElementById("review-progress").innerHTML = state.progress;
    endHtml = state.end;
  }

  async function requestClaims() {
    const heldIds = listHeldItems().map(({ id }) => id);
    const released = releasedIds.splice(0).filter((id) => !heldIds.includes(id));
    const fields = [["after", cursorId], ...toFields("held", heldIds), ...toFields("released", released)];
    const state = await sendRequest(container.dataset.claimsUrl, fields);
    if (state.error) return state;
    const items = state.cards.map((html) => createItem(parseHtml(html)));
    // After a pause, a colleague may have taken a preloaded answer.
    upcoming = [...upcoming.filter((item) => item.wasShown || state.renewedIds.includes(item.id)), ...items];
    [cursorId, claimedAt, isExhausted] = [items.at(-1)?.id ?? cursorId, performance.now(), !items.length];
    updateProgress(state);
    return state;
  }

  const claimMore = () => (claimRequest ??= requestClaims().finally(() => (claimRequest = null)));

  function preloadIfNeeded() {
    const isShort = upcoming.length < MIN_PRELOADED_COUNT && !isExhausted;
    if (isShort || performance.now() - claimedAt > RENEWAL_INTERVAL_MS) claimMore();
  }

  // Load the card of `item` again if it has been saved. Return whether it has one.
  async function loadCard(item) {
    if (item.card) return true;
    const state = await sendRequest(item.url);
    if (state.error) showFailure(state, "That answer cannot be loaded.");
    else item.card = parseHtml(state.card);
    return !state.error;
  }

  async function showNext() {
    if (!upcoming.length) {
      await Promise.all([claimRequest, ...[...unsaved].map((item) => item.saving)]);
      const state = upcoming.length ? {} : await claimMore();
      if (state.error) return showFailure(state, "The next answer cannot be loaded.");
    }
    if (shown) visited.push(shown);
    if (visited.length > MAX_HISTORY_LENGTH) visited.shift();
    showItem(upcoming.shift() ?? null);
    preloadIfNeeded();
  }

  async function showPrevious(link) {
    await visited.at(-1)?.saving;
    const item = upcoming[0]?.error ? upcoming[0] : visited.at(-1);
    if (!item) return location.assign(link.href);
    if (!(await loadCard(item))) return;
    removeItem(item);
    // The shown answer has no card if it was saved and the next one could not be loaded.
    if (shown?.card) upcoming.unshift(shown);
    showItem(item);
  }

  function removeItem(item) {
    upcoming = upcoming.filter((other) => other !== item);
    if (visited.includes(item)) visited.splice(visited.indexOf(item), 1);
  }

  // Post the form of `item`, and return whether it is saved. A refused item gets the card that says why.
  async function saveItem(item, fields) {
    unsaved.add(item);
    const state = await sendRequest(item.url, fields);
    if (state.confirmation) {
      item.card = null;
      clearError(item);
      unsaved.delete(item);
      document.getElementById("review-status").innerHTML = state.confirmation;
      updateProgress(state);
      return true;
    }
    if (state.card) item.card = parseHtml(state.card);
    item.error = state.error ? state : { error: "" };
    return false;
  }

  async function saveInBackground(item, fields) {
    if (await saveItem(item, fields)) return;
    removeItem(item);
    upcoming.unshift(item);
    showFailure(item.error, "An earlier answer is NOT saved. It comes next, or press Alt+↑.");
  }

  async function confirmShown(form, submitter) {
    const [item, fields] = [shown, [...new FormData(form, submitter)]];
    const isUnchanged = item.card && "isValid" in item.card.dataset && !reviewCard.isEdited(item.card);
    if (isUnchanged && upcoming.length && !hasFailedSave()) {
      // `showNext` does not wait here, so the item is no longer shown when its save ends.
      item.saving = saveInBackground(item, fields);
      return showNext();
    }
    const inputs = [...form.querySelectorAll("input[type=text]")];
    for (const input of inputs) input.readOnly = true;
    const isSaved = await saveItem(item, fields);
    for (const input of inputs) input.readOnly = false;
    if (isSaved) return showNext();
    if (item.card && !item.card.contains(form)) {
      // The new card says why it was refused, so it needs no alert.
      clearError(item);
      return showItem(item);
    }
    showFailure(item.error, "This answer is NOT saved.");
  }

  function skipShown() {
    releasedIds.push(shown.id);
    unsaved.delete(shown);
    clearError(shown);
    return showNext();
  }

  // An action is dropped while another waits for the server: its user has not seen the next answer.
  async function runAction(action) {
    if (isBusy) return;
    isBusy = container.ariaBusy = true;
    try {
      await action();
    } finally {
      isBusy = container.ariaBusy = false;
    }
  }

  container.addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    event.preventDefault();
    runAction(() => confirmShown(event.target, event.submitter));
  });

  container.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-shortcut]");
    if (!link) return;
    event.preventDefault();
    runAction(link.dataset.shortcut === "ArrowUp" ? () => showPrevious(link) : skipShown);
  });

  addEventListener("beforeunload", (event) => {
    if (unsaved.size || listHeldItems().some(({ card }) => card && reviewCard.isEdited(card))) event.preventDefault();
  });
  addEventListener("pagehide", () => {
    sendFinalRequest(container.dataset.claimsUrl, toFields("released", [...releasedIds, ...listHeldItems().map(({ id }) => id)]));
  });
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  if (shown) {
    shown.wasShown = true;
    claimMore();
  }
})();
