// A window on a time axis, moved by buttons, keys or a drag.
import { MARGIN } from "./axes.js";
import { button, clamp, onKeys, svg } from "./dom.js";

const MOST_ZOOM = 1e6;

export function zoomOn(figure, canvas, end, draw) {
  const view = { from: 0, to: end };
  const show = (centre, span) => {
    const kept = clamp(span, end / MOST_ZOOM, end);
    view.from = clamp(centre - kept / 2, 0, end - kept);
    view.to = view.from + kept;
    draw();
  };
  const span = () => view.to - view.from;
  const zoom = (factor) => () => show(view.anchor ?? view.from + span() / 2, span() * factor);
  const pan = (share) => () => {
    view.anchor = undefined;
    show(view.from + span() * (0.5 + share), span());
  };
  const whole = () => show(0, end);
  // The keys are the whole figure's, as a click on one of its buttons takes the focus from the canvas.
  figure.tabIndex = -1;
  onKeys(figure, {
    "+": zoom(0.5),
    "=": zoom(0.5),
    "-": zoom(2),
    0: whole,
    ArrowLeft: pan(-0.25),
    ArrowRight: pan(0.25),
  });

  let start;
  const band = svg("rect", { class: "dragged", height: "100%" });
  const across = (event) => event.clientX - canvas.getBoundingClientRect().left;
  const timeAt = (x) => view.from + (span() * (x - MARGIN.left)) / (canvas.clientWidth - MARGIN.left - MARGIN.right);
  canvas.addEventListener("pointerdown", (event) => {
    start = across(event);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (start === undefined || Math.abs(across(event) - start) < 8) return;
    canvas.setPointerCapture(event.pointerId);
    band.setAttribute("x", Math.min(start, across(event)));
    band.setAttribute("width", Math.abs(across(event) - start));
    canvas.append(band);
  });
  for (const ending of ["pointerup", "pointercancel", "pointerleave"]) {
    canvas.addEventListener(ending, (event) => {
      const [from, to] = [start, across(event)].map(timeAt);
      if (band.isConnected && ending === "pointerup") {
        view.anchor = undefined;
        show((from + to) / 2, Math.abs(to - from));
      }
      start = undefined;
      band.remove();
    });
  }
  const reveal = (at) => {
    view.anchor = at;
    show(at >= view.from && at <= view.to ? view.from + span() / 2 : at, span());
  };
  const buttons = [button("+", zoom(0.5), "Zoom in"), button("\u2212", zoom(2), "Zoom out"), button("All", whole)];
  return { view, reveal, buttons };
}
