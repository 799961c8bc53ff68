// Scales with round ticks, and the frame that every plot has.
import { svg } from "./dom.js";

export const MARGIN = { left: 58, right: 14, top: 22, bottom: 36 };

export function scaleOf(low, high, isLog, from, to) {
  const warp = isLog ? Math.log : (value) => value;
  const scale = (value) => from + ((to - from) * (warp(value) - warp(low))) / (warp(high) - warp(low) || 1);
  return Object.assign(scale, { low, high, isLog, pixels: Math.abs(to - from) });
}

// A logarithmic scale has no zero, so zero gets a row of its own below it.
export function withZeroAt(scale, pixel) {
  return Object.assign((value) => (value > 0 ? scale(value) : pixel), scale, { hasZero: true });
}

function ticksOf({ low, high, isLog }, most) {
  if (!(high > low) || !Number.isFinite(high - low)) return [];
  if (isLog && high > 4 * low) {
    const first = Math.floor(Math.log10(low));
    const powers = Array.from({ length: Math.ceil(Math.log10(high)) - first + 1 }, (_, step) => 10 ** (first + step));
    const within = (factors) =>
      powers.flatMap((power) => factors.map((each) => each * power)).filter((each) => each >= low && each <= high);
    return (
      [
        [1, 2, 5],
        [1, 3],
      ]
        .map(within)
        .find((ticks) => ticks.length <= most) ?? within([1])
    );
  }
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * [1, 2, 5, 10, 20].find((factor) => (high - low) / (factor * power) <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, count) => (first + count) * step);
}

function tickText(value) {
  if (value > 0 && value < 1e-4) return Number(value.toPrecision(3)).toExponential();
  return (value + 0).toLocaleString("en", { maximumSignificantDigits: 7 });
}

export function frameOf(canvas, height) {
  const width = Math.max(canvas.parentNode.clientWidth, 200);
  canvas.setAttribute("viewBox", `0 0 ${width} ${height}`);
  return { left: MARGIN.left, right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom };
}

export function xAxis(frame, scale, title) {
  const ticks = ticksOf(scale, Math.max(scale.pixels / 70, 2)).map((tick) => [
    svg("line", { class: "grid", x1: scale(tick), x2: scale(tick), y1: frame.top, y2: frame.bottom }),
    svg("text", { x: scale(tick), y: frame.bottom + 14, "text-anchor": "middle" }, tickText(tick)),
  ]);
  return svg("g", {}, ticks, svg("text", { x: frame.right, y: frame.bottom + 30, "text-anchor": "end" }, title));
}

// `levels` are values to rule across the plot, each with its name.
export function yAxis(frame, scale, title, levels) {
  const rule = (name, value) =>
    svg("line", { class: name, x1: frame.left, x2: frame.right, y1: scale(value), y2: scale(value) });
  const values = ticksOf(scale, Math.max(scale.pixels / 32, 3));
  if (scale.hasZero) values.push(0);
  const gap =
    scale.hasZero && svg("path", { class: "roof", d: `M${frame.left - 16} ${scale(0) - 14}l12 -4m-12 0l12 -4` });
  const ticks = values.map((tick) => [
    rule("grid", tick),
    svg("text", { x: frame.left - 6, y: scale(tick) + 4, "text-anchor": "end" }, tickText(tick)),
  ]);
  const ruled = levels.map(([value, name], place) => [
    rule("level", value),
    svg("text", { x: frame.right - 30 * place, y: scale(value) - 5, "text-anchor": "end" }, name),
  ]);
  return svg("g", {}, ticks, gap, ruled, svg("text", { x: 0, y: 11 }, title));
}
