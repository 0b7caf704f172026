// A card for each running rollout. A new rollout takes the place of one that ended, so none moves.

const LINES = 4;
const LABELS = { user: "prompt", assistant: "reply", note: "note", error: "error" };

export class Cards {
  #running = new Map();

  constructor(holder, run, { models, versions }) {
    Object.assign(this, { holder, run, models, versions: versions && new Set(versions) });
    holder.replaceChildren();
  }

  update({ fresh, rollouts, events }) {
    if (fresh) {
      const listed = new Set(rollouts.map(({ id }) => id));
      for (const id of this.#running.keys()) if (!listed.has(id)) this.#end({ id, state: "queued" });
    }
    // An ended rollout gets its last events first, and then leaves its place to a new one.
    const known = (event) => this.#running.get(event.rollout)?.attempt === event.attempt;
    const later = events.filter((event) => !known(event));
    events.filter(known).forEach((event) => this.#show(event));
    rollouts.filter(({ state }) => state !== "running").forEach((rollout) => this.#end(rollout));
    rollouts.filter(({ state }) => state === "running").forEach((rollout) => this.#start(rollout));
    later.filter(known).forEach((event) => this.#show(event));
  }

  #start({ id, attempt, entry_id, version_id, task, trial }) {
    const model = this.models[entry_id];
    if (!model || this.versions?.has(version_id) === false || this.#running.get(id)?.attempt === attempt) return;
    this.#end({ id, state: "queued" });
    const card = document.getElementById("card").content.firstElementChild.cloneNode(true);
    card.href = `/rollouts/${id}/`;
    card.querySelector("[data-part=task]").textContent = task;
    card.querySelector("[data-part=model]").textContent = `${model.label} · trial ${trial}`;
    card.querySelector(".model i").style.background = model.colour;
    const free = this.holder.querySelector(".ended:not(:hover, :focus)");
    // Room for the screenshot is kept, or the rows below would jump until it came.
    card.querySelector("img").hidden = free?.querySelector("img").hidden ?? true;
    if (free) free.replaceWith(card);
    else this.holder.append(card);
    this.#running.set(id, { card, attempt, lastEvent: 0 });
  }

  #end({ id, state, passed, error }) {
    const card = this.#running.get(id)?.card;
    if (!card) return;
    const outcome = state !== "finished" ? state : passed ? "passed" : error ? "errored" : "failed";
    card.classList.add("ended");
    card.querySelector(".mark").className = `mark ${outcome}`;
    card.querySelector("[data-part=turn]").textContent = outcome === "queued" ? "" : outcome;
    this.#running.delete(id);
  }

  #show({ id, rollout, turn, kind, name, text, screenshot }) {
    const shown = this.#running.get(rollout);
    const { card } = shown;
    // A fresh message starts from each rollout's recent events, which its card may have already.
    if (id <= shown.lastEvent) return;
    shown.lastEvent = id;
    card.querySelector("[data-part=turn]").textContent = `turn ${turn}/${this.holder.dataset.turnCap}`;
    if (screenshot) {
      const src = `/runs/${this.run}/screenshots/${screenshot}`;
      Object.assign(card.querySelector("img"), { src, hidden: false });
    }
    if (!name && !text) return;
    const line = Object.assign(document.createElement("li"), { className: "clip" });
    line.append(Object.assign(document.createElement("b"), { textContent: name ?? LABELS[kind] }), ` ${text}`);
    const list = card.querySelector("ol");
    list.append(line);
    if (list.children.length > LINES) list.firstElementChild.remove();
  }
}
