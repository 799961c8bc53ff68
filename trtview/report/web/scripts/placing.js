// Finds room in a plot for marks that would hide each other, and for their names.
import { svg } from "./dom.js";

const NAME_PIXELS = 14;
const NAME_GAP = 4;
const STEPS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6, 7, -7, 8, -8];

const boxAround = ({ x, y, r }) => ({ left: x - r, right: x + r, top: y - r, bottom: y + r });
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const isWithin = (box, frame) =>
  box.left >= frame.left && box.right <= frame.right && box.top >= frame.top - 8 && box.bottom <= frame.bottom;
const leader = (from, to) => svg("line", { class: "leader", x1: from.x, y1: from.y, x2: to.x, y2: to.y });

// Moves each spot up or down until it hides none before it. Returns lines that join them to their true places.
export function moveApart(spots, frame) {
  const taken = [];
  const leaders = [];
  for (const spot of spots) {
    const home = { ...spot };
    const tried = STEPS.map((step) => ({ ...spot, y: spot.y + step * (NAME_PIXELS + 6) }));
    const isFree = (each) =>
      each.y >= frame.top && each.y <= frame.bottom && !taken.some((box) => overlap(box, boxAround(each)));
    spot.y = (tried.find(isFree) ?? home).y;
    taken.push(boxAround(spot));
    if (spot.y !== home.y) leaders.push(leader(home, spot));
  }
  return leaders;
}

function placesForName(spot, width) {
  return STEPS.flatMap((step) => {
    const y = spot.y + step * NAME_PIXELS;
    const gap = spot.r + NAME_GAP * (1 + 2 * Math.abs(step));
    return [spot.x + gap, spot.x - gap - width].map((left) => ({
      left,
      right: left + width,
      top: y - NAME_PIXELS / 2,
      bottom: y + NAME_PIXELS / 2,
    }));
  });
}

// Writes each spot's name at the nearest free place, with a line to the spot if that is not beside it.
export function writeNames(canvas, spots, frame) {
  const taken = [...spots.map(boxAround)];
  for (const text of canvas.querySelectorAll(".level + text")) {
    const { x, y, width, height } = text.getBBox();
    taken.push({ left: x, right: x + width, top: y, bottom: y + height });
  }
  for (const spot of spots.filter((each) => each.mark.label)) {
    const text = svg("text", { class: spot.mark.isChosen ? "name bold" : "name" }, spot.mark.label);
    canvas.append(text);
    const places = placesForName(spot, text.getComputedTextLength()).filter((box) => isWithin(box, frame));
    const box = places.find((each) => !taken.some((other) => overlap(each, other))) ?? places[0] ?? boxAround(spot);
    taken.push(box);
    const y = (box.top + box.bottom) / 2;
    text.setAttribute("x", box.left);
    text.setAttribute("y", y + 4);
    if (Math.abs(y - spot.y) > 1) canvas.prepend(leader(spot, { x: box.left > spot.x ? box.left : box.right, y }));
  }
}
