// Draws the Plotly figures on a page. The library is fetched only once there is one to draw.
import { visit } from "./swap.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
const drawn = new Map();
let library;

function loadPlotly(src) {
  return (library ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }));
}

/** Figures name their colours as CSS variables, which Plotly cannot read. */
function themed(json) {
  const style = getComputedStyle(document.documentElement);
  const figure = JSON.parse(json.replace(/"var\((--[\w-]+)\)"/g, (_, name) => JSON.stringify(style.getPropertyValue(name))));
  figure.layout.font = { ...figure.layout.font, family: style.getPropertyValue("--font") };
  return figure;
}

function follow({ points: [{ customdata }] }) {
  if (typeof customdata !== "string") return;
  if (customdata.startsWith("/")) return location.assign(customdata);
  const query = new URLSearchParams(location.search);
  for (const [key, value] of new URLSearchParams(customdata)) query.set(key, value);
  query.set("tab", "rollouts");
  visit(`?${query}`);
}

async function draw() {
  const charts = document.querySelector("[data-plotly]");
  if (charts) await loadPlotly(charts.dataset.plotly);
  for (const plot of drawn.keys()) {
    if (plot.isConnected) continue;
    Plotly.purge(plot);
    drawn.delete(plot);
  }
  for (const chart of document.querySelectorAll(".chart")) {
    const plot = chart.querySelector(".plot");
    const json = chart.querySelector("script").textContent;
    const isNew = !drawn.has(plot);
    if (drawn.get(plot) === dark.matches + json) continue;
    drawn.set(plot, dark.matches + json);
    const { data, layout } = themed(json);
    await Plotly.react(plot, data, { ...layout, uirevision: true }, { displayModeBar: false, responsive: true });
    if (isNew) plot.on("plotly_click", follow);
  }
}

document.addEventListener("swapped", draw);
dark.addEventListener("change", draw);
draw();
