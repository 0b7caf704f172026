// Asks for a new estimate after each change to the form.
import { merge, setOffline } from "./swap.js";

const TYPING_MS = 300;
const form = document.getElementById("launcher");
let pending, timer;

async function estimate() {
  const body = new FormData(form);
  body.set("preview", "1");
  pending = new AbortController();
  try {
    const response = await fetch(location.href, { method: "POST", body, signal: pending.signal });
    if (response.ok && !response.redirected) merge(await response.text());
    setOffline("page", false);
  } catch (error) {
    if (error.name !== "AbortError") setOffline("page", true);
  }
}

function hold() {
  pending?.abort();
  clearTimeout(timer);
}

form.addEventListener("input", ({ target }) => {
  // An answer to the form as it was would undo this change.
  hold();
  if (target.name === "target") form.elements.category.value = form.elements.site.value = "";
  timer = setTimeout(estimate, target.matches("select, [type=checkbox]") ? 0 : TYPING_MS);
});

form.addEventListener("submit", () => {
  hold();
  // A second click would launch, and pay for, a second run.
  form.querySelector("button.primary").disabled = true;
});

addEventListener("pageshow", () => {
  form.querySelector("button.primary")?.removeAttribute("disabled");
  if ("estimates" in form.dataset) estimate();
});
