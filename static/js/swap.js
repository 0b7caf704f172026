// Changes the page in place, so that scroll, focus and open menus stay as they are. The server
// renders every view from its URL; this only fetches that and merges it in.

const TYPING_MS = 250;
const lost = new Set();
let pending = null;
let typing;

/** The notice shows while any `link`, "page" or "socket", is down. */
export function setOffline(link, isDown) {
  if (isDown) lost.add(link);
  else lost.delete(link);
  document.getElementById("offline").hidden = !lost.size;
}

export function merge(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  Idiomorph.morph(document.getElementById("content"), page.getElementById("content"), {
    ignoreActiveValue: document.activeElement.matches("input:not([type=checkbox], [type=range]), textarea"),
    callbacks: {
      beforeNodeMorphed: (node) => !node.matches?.("[data-keep], dialog[open], textarea"),
      beforeAttributeUpdated: (name) => name !== "open",
    },
  });
  document.dispatchEvent(new Event("swapped"));
}

async function load(url, { isRefresh, push }) {
  pending?.abort();
  const mine = (pending = new AbortController());
  try {
    const response = await fetch(url, { signal: mine.signal, headers: isRefresh ? { "X-Refresh": "1" } : {} });
    const html = await response.text();
    if (isRefresh && response.status >= 500) return setOffline("page", true);
    if (!response.ok || response.redirected) return location.assign(url);
    if (push) history.pushState(null, "", url);
    setOffline("page", false);
    merge(html);
  } catch (error) {
    if (error.name !== "AbortError") setOffline("page", true);
  } finally {
    if (pending === mine) pending = null;
  }
}

/** Go to another view of this page. */
export function visit(url, { push = true } = {}) {
  document.getElementById("messages")?.remove();
  return load(url, { push });
}

/** Bring this view up to date. It gives way to whatever the person has asked for. */
export async function refresh() {
  if (!pending) await load(location.href, { isRefresh: true });
}

function submit(form) {
  clearTimeout(typing);
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  const url = new URL(`?${new URLSearchParams(filled)}`, location.href);
  if (url.search !== location.search || pending) visit(url);
}

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-instant]")) return;
  clearTimeout(typing);
  typing = setTimeout(submit, target.matches("select, [type=checkbox]") ? 0 : TYPING_MS, target.form);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-instant]")) return;
  event.preventDefault();
  submit(event.target);
});

document.addEventListener("click", async (event) => {
  const link = event.target.closest('#content a[href^="?"]:not([data-step])');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const turnsPage = link.closest(".pager");
  await visit(link.href);
  if (turnsPage) document.querySelector("#tabs, h1").scrollIntoView();
});

addEventListener("popstate", () => visit(location.href, { push: false }));
