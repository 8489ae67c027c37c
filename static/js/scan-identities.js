// Holding Enter down, or pressing it before the handwriting has loaded, would confirm pages that nobody has seen.
const identityForm = document.getElementById("identity-form");
identityForm?.addEventListener("keydown", (event) => {
  const isLoading = [...identityForm.querySelectorAll("img")].some((image) => !image.complete);
  if (event.key === "Enter" && (event.repeat || isLoading)) event.preventDefault();
});
