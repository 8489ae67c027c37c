// A select-all checkbox needs this script, so it is rendered hidden.
for (const selectAll of document.querySelectorAll("[data-select-all]")) {
  selectAll.hidden = false;
  selectAll.addEventListener("change", () => {
    const checkboxes = selectAll.form.querySelectorAll(`[name="${selectAll.dataset.selectAll}"]:not([data-select-individually])`);
    for (const checkbox of checkboxes) checkbox.checked = selectAll.checked;
  });
}

// Default a new course to the browser's time zone, if that is one of the options.
const zoneSelect = document.querySelector("select[name=time_zone]");
if (zoneSelect && !zoneSelect.value) {
  const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if ([...zoneSelect.options].some((option) => option.value === browserZone)) zoneSelect.value = browserZone;
}
