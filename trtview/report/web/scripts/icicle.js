// The model's modules as nested blocks, each as wide as its time.
import { button, html, legendOf, onEachWidth, onKeys, readoutWith } from "./dom.js";

const LEVEL_PIXELS = 24;
const MOST_LEVELS = 7;
const NARROWEST_PIXELS = 2;

// A narrow block keeps the index that tells it from its neighbours, and drops the rest. The style reverses these.
function piecesOf(label) {
  return label
    .split(/(?=\.\d+$)/)
    .map((piece) => html("span", {}, piece))
    .toReversed();
}

export function drawIcicle(figure, { top, legend }, { choose }) {
  const trail = html("div", { class: "tools" });
  const area = html("div", { class: "icicle" });
  const readout = readoutWith("Choose a module to zoom into it, or a layer to go to it.");
  let path = [top];

  function zoomTo(steps) {
    path = steps;
    draw();
    area.firstChild.focus({ preventScroll: true });
  }

  function draw() {
    const blocks = [];
    const place = (steps, left, width) => {
      const [node, level] = [steps.at(-1), steps.length - path.length];
      const say = () => {
        readout.textContent = `${steps.map((each) => each.label).join(" \u203a ")}: ${node.text}`;
      };
      const isOneLayer = (each) =>
        !each.children.length || (each.children.length === 1 && isOneLayer(each.children[0]));
      const onclick = () =>
        isOneLayer(node) ? choose(node.cell) : zoomTo(level ? steps : steps.slice(0, Math.max(steps.length - 1, 1)));
      const style = { left: `${100 * left}%`, width: `${100 * width}%`, top: `${LEVEL_PIXELS * level}px` };
      const attributes = {
        type: "button",
        class: `hue-${node.hue}`,
        tabindex: level ? -1 : 0,
        "aria-label": `${node.label}, ${node.text}`,
      };
      const isWide = width * figure.clientWidth > 24;
      blocks.push([
        level,
        left,
        html(
          "button",
          { ...attributes, style, onclick, onpointerenter: say, onfocus: say },
          isWide && piecesOf(node.label),
        ),
      ]);
      let at = left;
      for (const child of level + 1 < MOST_LEVELS ? node.children : []) {
        const share = (width * child.ms) / node.ms;
        if (share * figure.clientWidth >= NARROWEST_PIXELS) place([...steps, child], at, share);
        at += share;
      }
    };
    place(path, 0, 1);
    blocks.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    area.replaceChildren(...blocks.map((each) => each[2]));
    area.style.height = `${LEVEL_PIXELS * (blocks.at(-1)[0] + 1)}px`;
    trail.replaceChildren(
      ...path.slice(0, -1).map((node, depth) => button(`${node.label} \u203a`, () => zoomTo(path.slice(0, depth + 1)))),
    );
  }

  const stepTo = (levels) => () => {
    const from = document.activeElement;
    const level = [...area.children].filter((each) => each.offsetTop === from.offsetTop + levels * LEVEL_PIXELS);
    level.find((each) => each.offsetLeft + each.offsetWidth > from.offsetLeft + 1)?.focus();
  };
  onKeys(area, {
    ArrowRight: () => document.activeElement.nextSibling?.focus(),
    ArrowLeft: () => document.activeElement.previousSibling?.focus(),
    ArrowDown: stepTo(1),
    ArrowUp: stepTo(-1),
    Escape: () => zoomTo([top]),
  });
  figure.append(legendOf(legend), trail, area, readout);
  onEachWidth(figure, draw);
}
