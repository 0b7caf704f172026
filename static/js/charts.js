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

const AXIS = { gridcolor: "var(--border)", linecolor: "var(--border)", ticks: "", title: { font: { size: 11.5 } } };
const TEMPLATE = {
  layout: {
    font: { family: "var(--font)", size: 11.5, color: "var(--text-muted)" },
    paper_bgcolor: "var(--bg)",
    plot_bgcolor: "var(--bg)",
    hoverlabel: { bgcolor: "var(--bg)", bordercolor: "var(--border-strong)", font: { color: "var(--text)" } },
    xaxis: AXIS,
    yaxis: AXIS,
  },
};

/** Figures name their colours as CSS variables, which Plotly cannot read. */
function themed(json) {
  const style = getComputedStyle(document.documentElement);
  return JSON.parse(json.replace(/"var\((--[\w-]+)\)"/g, (_, name) => JSON.stringify(style.getPropertyValue(name))));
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
    Object.assign(layout, { template: themed(JSON.stringify(TEMPLATE)), uirevision: true });
    await Plotly.react(plot, data, layout, { displayModeBar: false, responsive: true });
    if (isNew) plot.on("plotly_click", follow);
  }
}

document.addEventListener("swapped", draw);
dark.addEventListener("change", draw);
draw();
