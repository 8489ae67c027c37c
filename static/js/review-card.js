// The keyboard and the safeguards of one answer's card: no key confirms an answer that has not been seen.
const reviewCard = (() => {
  // An untouched answer cannot be confirmed for this long after its image appears, which outlasts a double press.
  const MIN_DISPLAY_MS = 300;
  const NUMBER_PATTERN = /[^\s(),[\]]+/g;
  let [visibleAt, hasTyped] = [Infinity, false];

  const getCard = () => document.querySelector(".answer-card");
  const listInputs = (card) => [...card.querySelectorAll("input[type=text]")];
  const findUnknownInput = (card) => listInputs(card).find((input) => input.value.includes("?"));
  const announce = (text) => (document.getElementById("review-status").textContent = text);
  const isEdited = (card) => listInputs(card).some((input) => input.value !== input.defaultValue);

  // Call it whenever `card` is put on the page.
  function activateCard(card) {
    [visibleAt, hasTyped] = [Infinity, false];
    // The last row of a tall crop can hold a correction, so all of it must be in view.
    card.querySelector(".answer-panes").scrollIntoView({ block: "nearest" });
    selectInput(findUnknownInput(card) ?? listInputs(card)[0]);
    const crop = card.querySelector(".answer-crop");
    const recordDisplay = () => card.isConnected && (visibleAt = performance.now());
    if (!crop || crop.naturalWidth) return recordDisplay();
    crop.addEventListener("load", recordDisplay, { once: true });
    if (crop.complete) reloadImage(crop);
  }

  const reloadImage = (image) => image.setAttribute("src", image.getAttribute("src"));

  function canConfirm(card) {
    const crop = card.querySelector(".answer-crop");
    if (crop && !(crop.complete && crop.naturalWidth)) {
      announce(crop.complete ? "Not confirmed: the image did not load. Trying again…" : "Not confirmed: the image is still loading.");
      if (crop.complete) reloadImage(crop);
      return false;
    }
    return hasTyped || performance.now() - visibleAt >= MIN_DISPLAY_MS;
  }

  // In "(0.1, 0.4)" or "Beta(2, 5)", select the item after the selection. Return whether there is one.
  function selectNextItem(input) {
    const items = input.value.includes("(") ? [...input.value.matchAll(NUMBER_PATTERN)] : [];
    const isAllSelected = input.selectionStart === 0 && input.selectionEnd === input.value.length;
    const item = items.length > 1 && items.find(({ index }) => isAllSelected || index >= input.selectionEnd);
    if (item) input.setSelectionRange(item.index, item.index + item[0].length);
    return Boolean(item);
  }

  function handleEnter(card, { target, shiftKey }) {
    const unknownInput = findUnknownInput(card);
    if (unknownInput && unknownInput !== target) return selectInput(unknownInput);
    const button = shiftKey ? card.querySelector("[data-as-written]") : null;
    target.form.requestSubmit(button);
  }

  function activateControl(card, control) {
    control.click();
    const details = control.closest("details");
    if (details) (details.open ? details : card.querySelector(".answer-panes")).scrollIntoView({ block: "nearest" });
  }

  // It listens in the capture phase, so that Enter in a table confirms it instead of moving to the next cell.
  document.addEventListener("keydown", (event) => {
    const { key, code, target } = event;
    const card = getCard();
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    const control = event.altKey && document.querySelector(`[data-shortcut="${CSS.escape(code)}"]`);
    const isInInput = card && listInputs(card).includes(target);
    if (control || (key === "Enter" && (isInInput || event.repeat))) {
      event.preventDefault();
      event.stopPropagation();
      if (event.repeat) return;
      if (control) activateControl(card, control);
      else handleEnter(card, event);
    } else if (key === "Tab" && !event.shiftKey && isInInput && selectNextItem(target)) {
      event.preventDefault();
    } else if (card && /^\S$/.test(key) && !event.altKey && !target.matches("input, select")) {
      // After a click elsewhere, a typed character still goes to the answer.
      selectInput(listInputs(card)[0]);
    }
  }, true);

  document.addEventListener("input", ({ target }) => (hasTyped ||= Boolean(target.closest(".answer-card"))));

  document.addEventListener("submit", (event) => {
    const card = event.target.closest(".answer-card");
    if (card && !canConfirm(card)) event.preventDefault();
  }, true);

  // After a click on an image or on its toggle, Enter must still confirm.
  document.addEventListener("click", ({ target, detail: clickCount }) => {
    const card = target.closest(".answer-card");
    if (card && clickCount && target.closest("summary, img")) listInputs(card)[0].focus({ preventScroll: true });
  });

  if (getCard()) activateCard(getCard());
  return { activateCard, isEdited };
})();
