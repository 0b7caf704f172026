// Choosing another verifier asks the server for that verifier's fields.
document.addEventListener("change", ({ target }) => {
  if (target.dataset.submits) target.form.requestSubmit(target.form.elements[target.dataset.submits]);
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(target);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector(".search input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
