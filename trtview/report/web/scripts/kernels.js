// One inference's kernels, with a lane for each stream.
import { frameOf, MARGIN, scaleOf, xAxis } from "./axes.js";
import { html, largest, legendOf, onEachWidth, onKeys, readoutWith, svg } from "./dom.js";
import { zoomOn } from "./zoom.js";

const LANE_PIXELS = 34;

export function drawKernels(figure, { kernels, legend }, { choose }) {
  const canvas = svg("svg", { class: "plot", tabindex: 0, role: "img", "aria-label": "Kernels over time" });
  const readout = readoutWith(
    "Choose a kernel to go to its layer, or drag to zoom. Keys: + \u2212 0, the arrows, n and Enter.",
  );
  const streams = [...new Set(kernels.map((each) => each.stream))];
  let current = -1;

  function draw() {
    const frame = frameOf(canvas, MARGIN.top + MARGIN.bottom + LANE_PIXELS * streams.length);
    const x = scaleOf(view.from, view.to, false, frame.left, frame.right);
    const taken = new Set();
    const blocks = kernels.map((kernel, place) => {
      const [left, right] = [Math.max(x(kernel.x), frame.left), Math.min(x(kernel.x + kernel.ms), frame.right)];
      const pixel = `${kernel.stream} ${Math.round(left)} ${Math.round(right)}`;
      if (right < left || (taken.has(pixel) && place !== current)) return null;
      taken.add(pixel);
      return svg("rect", {
        class: `mark hue-${kernel.hue}${place === current ? " current" : ""}`,
        x: left,
        y: frame.top + LANE_PIXELS * streams.indexOf(kernel.stream) + 2,
        width: Math.max(right - left - 0.5, 0.8),
        height: LANE_PIXELS - 4,
        onpointerenter: () => {
          readout.textContent = kernel.text;
        },
        onclick: () => choose(kernel.cell),
      });
    });
    const names = streams.map((stream, lane) =>
      svg("text", { x: 0, y: frame.top + LANE_PIXELS * (lane + 0.6) }, String(stream)),
    );
    names.push(svg("text", { x: 0, y: frame.top - 4 }, "stream"));
    canvas.replaceChildren(xAxis(frame, x, "ms"), svg("g", {}, names, blocks));
  }

  function go(place) {
    current = (place + kernels.length) % kernels.length;
    readout.textContent = kernels[current].text;
    reveal(kernels[current].x);
  }

  const { view, reveal, buttons } = zoomOn(
    figure,
    canvas,
    largest(
      kernels.map((each) => each.x + each.ms),
      1e-6,
    ),
    draw,
  );
  const stepTo = (place) => {
    go(place);
    canvas.focus(); // or else Enter would press the button that was last clicked
  };
  onKeys(figure, { n: () => stepTo(current + 1), N: () => stepTo(Math.max(current, 0) - 1) });
  onKeys(canvas, { Enter: () => current >= 0 && choose(kernels[current].cell) });
  figure.append(html("div", { class: "tools" }, buttons), legendOf(legend), canvas, readout);
  onEachWidth(figure, draw);
}
