// Makes elements. Every name goes in as text, and never as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (text, onclick, label) => html("button", { type: "button", onclick, "aria-label": label }, text);

export const legendOf = (entries = []) =>
  html(
    "p",
    { class: "legend" },
    entries.map(([name, hue, shape = ""]) => html("span", {}, html("i", { class: `hue-${hue} ${shape}` }), name)),
  );

export const readoutWith = (hint) => html("p", { class: "readout", "aria-live": "polite" }, hint);

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

// Unlike Math.max, it takes any number of values.
export const largest = (values, least = -Infinity) => values.reduce((most, each) => (each > most ? each : most), least);
export const smallest = (values) => -largest(values.map((each) => -each));

export function onKeys(node, actions) {
  node.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}

export function onEachWidth(figure, draw) {
  let width = figure.clientWidth;
  draw();
  new ResizeObserver(() => {
    if (figure.clientWidth && figure.clientWidth !== width) requestAnimationFrame(draw);
    width = figure.clientWidth;
  }).observe(figure);
}
