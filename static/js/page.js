// What every page does.
import "./menus.js";
import "./keys.js";
import "./charts.js";
import { refresh } from "./swap.js";

const POLL_MS = 2000;

// Lists that hold a live run keep themselves up to date.
async function poll() {
  if (!document.hidden && document.querySelector("[data-poll]")) await refresh();
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS);
