// Unpacks each figure's data and draws it, and keeps the address and the selection in step.
import { drawIcicle } from "./icicle.js";
import { drawKernels } from "./kernels.js";
import { drawPlot } from "./plot.js";
import { drawTable } from "./table.js";
import { drawTimeline } from "./timeline.js";

const DRAWERS = { icicle: drawIcicle, kernels: drawKernels, plot: drawPlot, table: drawTable, timeline: drawTimeline };
// A page or a fold, and then perhaps what its table is to show.
const ADDRESS = /^#(p\d+(?:-[a-z]+\d+)?)(?:-(layer|row|only)-(.+))?$/;
const tables = new Map();
const drawings = new Map();

function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

async function followAddress() {
  const [, id, what, which] = location.hash.match(ADDRESS) ?? [];
  const scope = document.getElementById(id);
  if (scope?.matches("details")) {
    scope.open = true;
    await drawFiguresOf(scope);
    if (!what) scope.scrollIntoView();
  }
  if (what) tables.get(id)?.[what](new URLSearchParams(`which=${which}`).get("which"));
}

async function drawFigure(figure, scope) {
  const linkTo = (cell) => `#${scope.id}-layer-${cell}`;
  const go = (address) => {
    if (location.hash === address) followAddress();
    else location.hash = address;
  };
  const links = { scope: scope.id, linkTo, choose: (cell) => go(linkTo(cell)), go };
  const data = await unpacked(figure.firstChild.textContent);
  figure.replaceChildren();
  const table = DRAWERS[figure.dataset.kind](figure, data, links);
  if (table) tables.set(scope.id, table);
  figure.classList.add("drawn");
}

function drawFiguresOf(scope) {
  if (!drawings.has(scope)) {
    const own = [...scope.querySelectorAll("figure")].filter((figure) => figure.closest("[data-scope]") === scope);
    drawings.set(scope, Promise.all(own.map((figure) => drawFigure(figure, scope))));
  }
  return drawings.get(scope);
}

for (const fold of document.querySelectorAll("details")) fold.addEventListener("toggle", () => drawFiguresOf(fold));
await Promise.all([...document.querySelectorAll("div[data-scope]")].map(drawFiguresOf));
addEventListener("hashchange", followAddress);
// A link to what is in the address already changes nothing, and so raises no event.
addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && followAddress());
followAddress();
