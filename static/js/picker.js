// Filters the list of problems, counts the selected ones, and collapses an open preview.
const picker = document.querySelector(".picker");
const search = document.getElementById("picker-search");
const selectionCount = document.getElementById("picker-count");

function updatePicker() {
  const noMatchText = picker.querySelector("fieldset:not([hidden])") ? "" : "; nothing matches the search";
  selectionCount.textContent = `${picker.querySelectorAll(".picker-item input:checked").length} selected${noMatchText}`;
}

// The server matches the query, so that the picker finds what the library finds. If that fails, every problem is shown.
async function filterProblems() {
  const query = search.value;
  const result = await fetch(`${search.dataset.url}&${new URLSearchParams({ q: query })}`).then((response) => response.json()).catch(() => null);
  if (query !== search.value) return;
  for (const group of picker.querySelectorAll("fieldset")) {
    for (const row of group.querySelectorAll(".picker-item")) {
      row.hidden = result !== null && !result.slugs.includes(row.querySelector("input").value);
    }
    group.hidden = !group.querySelector(".picker-item:not([hidden])");
  }
  updatePicker();
}

let searchTimer;
search.addEventListener("input", () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(filterProblems, 150);
});
picker.addEventListener("input", updatePicker);
search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
picker.addEventListener("htmx:beforeRequest", (event) => {
  const sample = event.detail.target;
  const isOpen = sample.hasChildNodes();
  event.detail.elt.setAttribute("aria-expanded", !isOpen);
  if (!isOpen) return;
  sample.replaceChildren();
  event.preventDefault();
});
updatePicker();
