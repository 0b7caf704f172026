// Moves through a replay. The page holds a window of steps; the server sends another when needed.
import { onKey } from "./keys.js";
import { listen, refresher } from "./socket.js";
import { visit } from "./swap.js";

const STEP_MS = 1100;
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const settings = () => byId("player").dataset;
const labels = () => JSON.parse(byId("labels").textContent);
let playing = null;

function address(label) {
  const url = new URL(location.href);
  url.searchParams.set(settings().parameter, label);
  return url;
}

/** The URL says which step is shown. "last" follows a rollout as it runs. */
function position() {
  const label = new URL(location.href).searchParams.get(settings().parameter);
  if (label === "last") return labels().length - 1;
  return labels().indexOf(labels().includes(label) ? label : settings().current);
}

function paint() {
  const index = position();
  const [label, next] = labels().slice(index);
  for (const part of all("[data-at]")) {
    part.hidden = part.dataset.at !== label;
    if (part.dataset.at === next) for (const image of part.querySelectorAll("img")) image.loading = "eager";
  }
  for (const step of all("[data-step]")) step.ariaCurrent = step.dataset.step === label ? "step" : null;
  if (byId("scrubber")) {
    Object.assign(byId("scrubber"), { value: index, ariaValueText: label });
    byId("position").textContent = label;
  }
}

/** Scrolls the list of steps alone, and never the page. */
function reveal() {
  const list = byId("steps");
  const step = list?.querySelector("[aria-current]");
  if (!step) return;
  const lowest = step.offsetTop + step.offsetHeight + 40 - list.clientHeight;
  list.scrollTop = Math.max(Math.min(list.scrollTop, step.offsetTop - 40), lowest);
}

/** A transcript with no screenshots has no list: its turns are the page. */
function scrollToTurn() {
  document.querySelector(".turn[aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function go(index) {
  const label = labels()[index];
  if (label === undefined) return;
  const follows = settings().follows && index === labels().length - 1;
  history.replaceState(null, "", address(follows ? "last" : label));
  if (all("[data-step]").some((step) => step.dataset.step === label)) paint();
  else await visit(location.href, { push: false });
  reveal();
  if (document.activeElement.matches("[data-step]")) byId("steps").querySelector("[aria-current]")?.focus();
  scrollToTurn();
}

function play(on) {
  clearInterval(playing);
  byId("play")?.setAttribute("aria-pressed", on);
  const isAtEnd = () => position() >= labels().length - 1;
  if (on && isAtEnd()) go(0);
  playing = on ? setInterval(() => (isAtEnd() ? play(false) : go(position() + 1)), STEP_MS) : null;
}

function choose(index) {
  play(false);
  go(index);
}

async function toggleRaw(link) {
  const raw = link.closest(".turn").querySelector("pre[data-keep]");
  if (raw.hidden) raw.textContent = await (await fetch(link.href)).text();
  raw.hidden = !raw.hidden;
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[data-step], [data-move], [data-raw], #play");
  if (!control || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const { step, move, raw } = control.dataset;
  if (step) choose(labels().indexOf(step));
  else if (move) choose(position() + Number(move));
  else if (raw !== undefined) toggleRaw(control);
  else play(!playing);
});
document.addEventListener("input", ({ target }) => target.id === "scrubber" && choose(target.valueAsNumber));
for (const key of ["ArrowLeft", "k"]) onKey(key, () => choose(position() - 1));
for (const key of ["ArrowRight", "j"]) onKey(key, () => choose(position() + 1));
onKey("p", () => play(!playing));

function follow() {
  const { run, follows, revision } = settings();
  if (!new URL(location.href).searchParams.has("turn")) history.replaceState(null, "", address("last"));
  let heard = 0;
  const catchUp = refresher(() => heard > Number(settings().revision), 100);
  const stop = listen(run, { since: revision, rollout: follows }, (message) => {
    heard = message.revision;
    catchUp();
  });
  document.addEventListener("swapped", () => {
    if (location.search.includes("turn=last")) reveal();
    if (!settings().follows) stop();
  });
}

document.addEventListener("swapped", paint);
if (settings().follows) follow();
paint();
reveal();
if (position() > 0) scrollToTurn();
