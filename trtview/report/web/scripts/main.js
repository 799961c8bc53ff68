// Unpacks each figure's data and draws it, and keeps the address and the selection in step.
import { drawIcicle } from "./icicle.js";
import { drawKernels } from "./kernels.js";
import { drawPlot } from "./plot.js";
import { drawTable } from "./table.js";
import { drawTimeline } from "./timeline.js";

const DRAWERS = { icicle: drawIcicle, kernels: drawKernels, plot: drawPlot, table: drawTable, timeline: drawTimeline };
const revealers = new Map();

function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function followAddress() {
  const [, page, cell] = location.hash.match(/^#p(\d+)-layer-(\d+)$/) ?? [];
  revealers.get(page)?.(Number(cell));
}

async function drawFigure(figure) {
  const { page } = figure.closest("[data-page]").dataset;
  const linkTo = (cell) => `#p${page}-layer-${cell}`;
  const choose = (cell) => {
    if (location.hash === linkTo(cell)) followAddress();
    else location.hash = linkTo(cell);
  };
  const data = await unpacked(figure.firstChild.textContent);
  figure.replaceChildren();
  const reveal = DRAWERS[figure.dataset.kind](figure, data, choose, linkTo);
  if (reveal) revealers.set(page, reveal);
  figure.classList.add("drawn");
}

await Promise.all([...document.querySelectorAll("figure[data-kind]")].map(drawFigure));
addEventListener("hashchange", followAddress);
// A link to the layer that is in the address already changes nothing, and so raises no event.
addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && followAddress());
followAddress();
