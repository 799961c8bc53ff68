// Points and lines on two axes: the roofline, a capacity search, a tuning, the idle curve and distributions.
import { frameOf, scaleOf, withZeroAt, xAxis, yAxis } from "./axes.js";
import { html, largest, legendOf, onEachWidth, onKeys, readoutWith, smallest, svg } from "./dom.js";
import { moveApart, writeNames } from "./placing.js";

const ZERO_PIXELS = 44;

function boundsOf(values, isLog, isCropped) {
  const [low, high] = [smallest(values), largest(values)];
  if (isLog) return [low / 1.5, high * 1.5];
  return isCropped ? [low, high] : [0, high * 1.08];
}

// Leaves room on both sides for names. It spans a fifth of the values at least, so that noise looks small.
function roomyBoundsOf(values) {
  const [low, high] = [smallest(values), largest(values)];
  const room = Math.max(0.2 * (high - low), 0.1 * high);
  return [Math.max(low - room, 0), high + room];
}

function heightScale(heights, isLog, frame) {
  if (!isLog || heights.every((each) => each > 0)) {
    return scaleOf(...boundsOf(heights, isLog), isLog, frame.bottom, frame.top);
  }
  const above = heights.filter((each) => each > 0);
  const bounds = boundsOf(above.length ? above : [1], true);
  return withZeroAt(scaleOf(...bounds, true, frame.bottom - ZERO_PIXELS, frame.top), frame.bottom - 10);
}

function radiusOf({ share, isChosen }, isOnALine) {
  if (share !== undefined) return 3 + 24 * Math.sqrt(share);
  if (isChosen) return 8;
  return isOnALine ? 3.5 : 5;
}

function hintFor(marks) {
  const hints = ["Point at a mark, or step through them with the arrow keys."];
  if (marks.some((mark) => mark.place)) hints.push("Click one to see its layers.");
  return hints.join(" ");
}

const pathOf = (points, x, y) =>
  points.map(([across, up], place) => `${place ? "L" : "M"}${x(across)} ${y(up)}`).join("");

function roofOf([name, tflops, tbps], x, y) {
  const start = Math.max(x.low, y.low / tbps);
  const points = [
    [start, start * tbps],
    [tflops / tbps, tflops],
    [x.high, tflops],
  ];
  const label = svg("text", { x: x(x.high), y: y(tflops) - 5, "text-anchor": "end" }, name);
  return [svg("path", { class: "roof", d: pathOf(points, x, y) }), label];
}

export function drawPlot(figure, data, { scope, choose, go }) {
  const { marks, lines, levels, roofs = [] } = data;
  const points = [
    ...marks.map((each) => [each.x, each.y]),
    ...lines.flatMap((each) => each.points),
    ...roofs.map(([, tflops, tbps]) => [tflops / tbps, tflops]),
  ];
  const canvas = svg("svg", {
    class: "plot",
    tabindex: marks.length ? 0 : undefined,
    role: "img",
    "aria-label": `${data.y.title} by ${data.x.title}`,
  });
  const readout = marks.length > 0 && readoutWith(hintFor(marks));
  let current = -1;
  let circles = [];
  const point = (place) => {
    circles[current]?.classList.remove("current");
    current = (place + marks.length) % marks.length;
    circles[current].classList.add("current");
    readout.textContent = marks[current].text;
  };
  const open = () => {
    const { cell, place } = marks[current] ?? {};
    if (cell !== undefined) choose(cell);
    else if (place) go(`#${scope}-${place}`);
  };
  const note = html(
    "p",
    { class: "note dim" },
    "Marks that would hide each other are stacked on a line from their true place.",
  );
  onKeys(canvas, {
    ArrowRight: () => point(current + 1),
    ArrowLeft: () => point(Math.max(current, 0) - 1),
    Enter: open,
  });
  figure.append(legendOf(data.legend), canvas, note, readout || "");
  onEachWidth(figure, () => {
    const frame = frameOf(canvas, data.isLow ? 220 : 380);
    const across = points.map((each) => each[0]);
    const bounds = data.keepsMarksApart ? roomyBoundsOf(across) : boundsOf(across, data.x.isLog, data.isCropped);
    const x = scaleOf(...bounds, data.x.isLog, frame.left, frame.right);
    const y = heightScale([...points.map((each) => each[1]), ...levels.map(([value]) => value)], data.y.isLog, frame);
    const spots = marks.map((mark) => ({ mark, x: x(mark.x), y: y(mark.y), r: radiusOf(mark, lines.length > 0) }));
    const chosenFirst = spots.toSorted((a, b) => !a.mark.isChosen - !b.mark.isChosen);
    const leaders = data.keepsMarksApart ? moveApart(chosenFirst, frame) : [];
    note.hidden = !leaders.length;
    circles = spots.map(({ mark, ...spot }, place) =>
      svg("circle", {
        class: `mark hue-${mark.hue}${mark.isChosen ? " chosen" : ""}${mark.isHollow ? " hollow" : ""}`,
        cx: spot.x,
        cy: spot.y,
        r: spot.r,
        onpointerenter: () => point(place),
        onclick: () => {
          point(place);
          open();
        },
      }),
    );
    const paths = lines.map((line) =>
      svg("path", { class: `line hue-${line.hue}${line.isFilled ? " filled" : ""}`, d: pathOf(line.points, x, y) }),
    );
    const drawn = svg(
      "g",
      {},
      roofs.map((roof) => roofOf(roof, x, y)),
      paths,
      leaders,
      circles,
    );
    canvas.replaceChildren(xAxis(frame, x, data.x.title), yAxis(frame, y, data.y.title, levels), drawn);
    writeNames(canvas, chosenFirst, frame);
  });
}
