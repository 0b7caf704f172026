// Keeps a run's page up to date while the run is live.
import { Cards } from "./cards.js";
import { listen, refresher } from "./socket.js";

// Spend and time left move without any rollout ending, and a worker can die without a word.
const OLDEST_MS = 5000;
const shown = () => ({ ...document.getElementById("run").dataset, ...document.getElementById("summary").dataset });

let heard = null;
let shownAt = performance.now();
let watching = null;
let stop = null;

const catchUp = refresher(() => {
  const { active, state, revision } = shown();
  const hasNews = heard?.revision > Number(revision) && `${heard.status} ${heard.done}` !== state;
  return hasNews || (active !== undefined && performance.now() - shownAt > OLDEST_MS);
}, 1000);

function connect() {
  const { run, active, revision } = shown();
  const holder = document.getElementById("cards");
  const watched = document.getElementById("watched")?.textContent;
  const wanted = active === undefined ? null : (watched ?? "figures");
  if (wanted === watching) return;
  watching = wanted;
  stop?.();
  stop = null;
  if (!wanted) return;
  const cards = holder && new Cards(holder, run, JSON.parse(watched));
  stop = listen(run, cards ? { cards: 1 } : { since: revision }, (message) => {
    heard = message;
    cards?.update(message);
    catchUp();
  });
}

document.addEventListener("swapped", () => {
  shownAt = performance.now();
  connect();
});
setInterval(catchUp, 1000);
connect();
