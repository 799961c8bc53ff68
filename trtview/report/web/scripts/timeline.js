// Latency over time. Each column of pixels draws the heights that its runs reached, so no peak is lost.
import { frameOf, scaleOf, xAxis, yAxis } from "./axes.js";
import { button, html, largest, legendOf, onEachWidth, onKeys, readoutWith, smallest, svg } from "./dom.js";
import { zoomOn } from "./zoom.js";

const FEW_DOTS = 400;
const PIXELS_PER_LETTER = 6.5;
const NARROWEST_HOLE = 12; // pixels

function firstFrom(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Shades a stretch with no clean run, and says what ran there in the longest words that fit.
function bandOf(hole, x, frame) {
  const left = Math.max(x(hole.from), frame.left);
  const width = Math.min(x(hole.to), frame.right) - left;
  if (width < NARROWEST_HOLE) return null;
  const label = hole.labels.find((words) => words.length * PIXELS_PER_LETTER < width);
  const place = { x: left, y: frame.top, width, height: frame.bottom - frame.top };
  return [
    svg("rect", { class: "hole", ...place }, svg("title", {}, hole.labels[0])),
    label && svg("text", { x: left + width / 2, y: frame.bottom - 6, "text-anchor": "middle" }, label),
  ];
}

export function drawTimeline(figure, { title, startS, atS, ms, marks, legend, levels, holes }) {
  const canvas = svg("svg", { class: "plot", tabindex: 0, role: "img", "aria-label": `${title} over time` });
  const readout = readoutWith("Drag across it to zoom. Keys: + \u2212 0, the arrows, and n for the next mark.");
  let current = -1;

  function draw() {
    const frame = frameOf(canvas, 300);
    const [first, last] = [firstFrom(atS, view.from), firstFrom(atS, view.to + 1e-9)];
    const heights = [
      ...ms.slice(first, last),
      ...levels.map(([value]) => value),
      ...(last > first ? [] : ms.slice(0, 1)),
    ];
    const [low, high] = [Math.max(smallest(heights), 1e-6), largest(heights)];
    const x = scaleOf(view.from, view.to, false, frame.left, frame.right);
    const y = scaleOf(low * 0.95, high * 1.08, high > 8 * low, frame.bottom, frame.top);
    const dots = new Set();
    for (let at = first; at < last; at++)
      dots.add(`M${Math.round(x(atS[at]))} ${2 * Math.round(y(Math.max(ms[at], low)) / 2)}h0`);
    const circles = marks.map((mark, place) => {
      if (mark.x < view.from || mark.x > view.to) return null;
      const kind = `mark hue-${mark.hue}${place === current ? " current" : ""}`;
      const onpointerenter = () => {
        readout.textContent = mark.text;
      };
      // A first run would flatten the rest, so it stands above the scale with its time.
      const isAbove = mark.y > y.high;
      const cy = isAbove ? frame.top - 8 : y(Math.max(mark.y, y.low));
      const circle = svg("circle", {
        class: kind,
        cx: x(mark.x),
        cy,
        r: 4.5,
        onpointerenter,
        onclick: () => go(place),
      });
      return [circle, isAbove && svg("text", { x: x(mark.x) + 9, y: cy + 4 }, `\u2191 ${mark.brief}`)];
    });
    const line = svg("path", {
      class: `line dots hue-blue${dots.size < FEW_DOTS ? " few" : ""}`,
      d: [...dots].join(""),
    });
    const clock = scaleOf(startS + view.from, startS + view.to, false, frame.left, frame.right);
    const bands = holes.map((hole) => bandOf(hole, x, frame));
    canvas.replaceChildren(
      svg("g", {}, bands),
      xAxis(frame, clock, "seconds"),
      line,
      yAxis(frame, y, title, levels),
      svg("g", {}, circles),
    );
  }

  function go(place) {
    if (!marks.length) return;
    current = (place + marks.length) % marks.length;
    readout.textContent = marks[current].text;
    reveal(marks[current].x);
  }

  const { view, reveal, buttons } = zoomOn(figure, canvas, largest([atS.at(-1), marks.at(-1)?.x], 1e-6), draw);
  const steps = { n: () => go(current + 1), N: () => go(Math.max(current, 0) - 1) };
  onKeys(figure, steps);
  const stepping = marks.length > 0 && [button("Previous mark", steps.N), button("Next mark", steps.n)];
  figure.append(html("div", { class: "tools" }, buttons, stepping), legendOf(legend), canvas, readout);
  onEachWidth(figure, draw);
}
