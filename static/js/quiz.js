// The quiz page: its clock, and the autosave of drafts.js. Without this script, the Save buttons submit the form.
import { AnswerField, flushAll, getTimeLeft, instanceId, isEditable, setText, startAutosave } from "./drafts.js";
import { WrittenField } from "./written-work.js";

const form = document.getElementById("quiz");
const clock = document.getElementById("quiz-clock");
const summary = document.getElementById("quiz-summary");
const announcer = document.getElementById("quiz-announcer");
const fields = [...form.querySelectorAll("[data-key]")].map((section) =>
  "written" in section.dataset ? new WrittenField(section) : new AnswerField(section),
);
let minutesAnnounced = null;

function renderClock() {
  const seconds = isEditable() ? Math.ceil(getTimeLeft() / 1000) : 0;
  const padTwoDigits = (value) => String(Math.floor(value)).padStart(2, "0");
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:` : "";
  setText(clock, `${hours}${padTwoDigits((seconds % 3600) / 60)}:${padTwoDigits(seconds % 60)}`);
  clock.classList.toggle("is-urgent", seconds <= 60);
  const minutes = Math.ceil(seconds / 60);
  if ([10, 5, 1].includes(minutes) && minutes !== minutesAnnounced) {
    announcer.textContent = `Less than ${minutes} minute${minutes === 1 ? "" : "s"} left.`;
    minutesAnnounced = minutes;
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const isLeaving = event.submitter?.value === "review";
  await flushAll();
  await flushAll();
  const unsavedField = fields.find((field) => field.isUnsaved);
  if (unsavedField) {
    announcer.textContent = `Your answer to problem ${unsavedField.section.dataset.label} is not saved yet.`;
    if (isLeaving) unsavedField.showUnsavedWork();
  } else if (isLeaving) location.assign(`${location.pathname}?${new URLSearchParams({ review: "", sitting: instanceId })}`);
  else announcer.textContent = "Your answers are saved.";
});

startAutosave(fields, {
  hasClock: true,
  onExtension() {
    announcer.textContent = "You have been given more time.";
  },
  onRender() {
    const savedCount = fields.filter((field) => field.hasAnswer && ["saved", "late"].includes(field.getStatus()[0])).length;
    setText(summary, `${savedCount} of ${fields.length} saved`);
    renderClock();
  },
});
