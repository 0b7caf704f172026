// Single-key shortcuts. They are off while a person types.

const actions = new Map();

export function onKey(key, action) {
  actions.set(key, action);
}

function moveRow(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const at = rows.indexOf(document.activeElement.closest("[data-row]"));
  const row = rows[Math.max(0, Math.min(rows.length - 1, at + step))];
  (row?.querySelector("a[data-open]") ?? row?.querySelector("a"))?.focus();
}

onKey("j", () => moveRow(1));
onKey("k", () => moveRow(-1));
onKey("/", () => document.querySelector("input[type=search]")?.focus());
onKey("?", () => document.getElementById("shortcuts").showModal());

const TYPING = "textarea, select, dialog *, input:not([type=checkbox], [type=range])";

document.addEventListener("keydown", (event) => {
  // Escape leaves the search and keeps its text, so that j and k can move through what it found.
  if (event.key === "Escape" && event.target.type === "search") {
    event.preventDefault();
    document.getElementById("main").focus({ preventScroll: true });
  }
  const action = actions.get(event.key);
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches(TYPING)) return;
  event.preventDefault();
  action();
});
