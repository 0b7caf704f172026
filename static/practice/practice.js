// Every effect is immediate and stays in the page, where an eval reads it.

function on(type, selector, handle) {
  for (const node of document.querySelectorAll(selector)) {
    node.addEventListener(type, (event) => handle(node, event));
  }
}

on("submit", "form[data-done]", (form, event) => {
  event.preventDefault();
  form.querySelector("output").value = form.dataset.done;
});

on("click", "[data-press]", (node) => {
  node.classList.add("pressed");
  if (node.dataset.press) node.textContent = node.dataset.press;
});

function showMenu(dropdown, open) {
  dropdown.querySelector(".menu").hidden = !open;
  dropdown.querySelector("[aria-expanded]")?.setAttribute("aria-expanded", open);
}

on("click", ".toggle", (toggle) => showMenu(toggle.parentNode, toggle.nextElementSibling.hidden));

on("input", ".suggest", (dropdown, { target }) => {
  const typed = target.value.toLowerCase();
  for (const option of dropdown.querySelectorAll("[data-value]")) {
    option.hidden = !option.textContent.toLowerCase().startsWith(typed);
  }
  dropdown.querySelector("[type=hidden]").value = "";
  showMenu(dropdown, typed !== "");
});

on("click", "[data-value]", (option) => {
  const dropdown = option.closest(".dropdown");
  const shown = dropdown.querySelector(".toggle, label input");
  shown[shown.matches("input") ? "value" : "textContent"] = option.textContent;
  dropdown.querySelector("[type=hidden]").value = option.dataset.value;
  showMenu(dropdown, false);
});

on("click", "[data-next]", (button) => {
  const step = button.closest("fieldset");
  step.hidden = true;
  step.nextElementSibling.hidden = false;
});

on("scroll", "#agreement", (pane) => {
  if (pane.scrollTop + pane.clientHeight > pane.scrollHeight - 4) document.querySelector("#accept").disabled = false;
});

let cancelling;
on("click", "[data-cancel]", (button) => {
  cancelling = button.closest("tr");
  document.querySelector("dialog").showModal();
});
on("submit", "dialog form", (form, { submitter }) => {
  if (submitter.value !== "cancel") return;
  Object.assign(cancelling.querySelector(".tag"), { className: "tag cancelled", textContent: "Cancelled" });
});

let dragged;
on("dblclick", ".note", (note) => note.classList.toggle("pinned"));
on("pointerdown", ".note", (note) => (dragged = note));
on("pointerup", ".column", (column) => {
  if (dragged && dragged.parentNode !== column) column.append(dragged);
  dragged = null;
});

customElements.define(
  "switch-panel",
  class extends HTMLElement {
    constructor() {
      super();
      const root = this.attachInternals().shadowRoot;
      root.addEventListener("change", () => {
        this.dataset.on = [...root.querySelectorAll(":checked")].map((box) => box.value).join(" ");
      });
    }
  },
);
