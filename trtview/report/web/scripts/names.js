// Cuts names to their room, so that names which differ still read differently.

const MOST_KEPT_DIFFERENCES = 3;
const ruler = document.createElement("canvas").getContext("2d");

// Keeps about that many letters: some at each end, and some around each of the places in `kept`.
function cutTo(text, letters, kept) {
  const share = Math.max(Math.floor(letters / (kept.length + 2)), 1);
  const starts = [0, ...kept.map((place) => Math.max(place - (share >> 1), 0)), text.length - share];
  let shown = "";
  let end = 0;
  for (const start of starts.toSorted((a, b) => a - b)) {
    if (start > end) shown += "\u2026";
    shown += text.slice(Math.max(start, end), start + share);
    end = Math.max(start + share, end);
  }
  return shown;
}

function fitted({ text, room, whole, kept }) {
  if (whole <= room) return text;
  let letters = Math.ceil((text.length * room) / whole);
  while (letters > 2 && ruler.measureText(cutTo(text, letters, kept)).width > room) letters--;
  return cutTo(text, letters, kept);
}

function firstDifference(text, other) {
  let place = 0;
  while (text[place] === other[place]) place++;
  return place;
}

const measured = (node) => ({
  node,
  text: node.textContent,
  room: node.clientWidth - 1,
  whole: node.scrollWidth - 1,
  kept: [],
});

function cutApart(names) {
  if (names.every(({ whole, room }) => whole <= room)) return;
  const { fontSize, fontFamily } = getComputedStyle(names[0].node);
  ruler.font = `${fontSize} ${fontFamily}`;
  for (const name of names) name.shown = fitted(name);
  for (let round = 0; round < MOST_KEPT_DIFFERENCES; round++) {
    const twins = names.map((name) => names.find((other) => other.shown === name.shown && other.text !== name.text));
    for (const [place, name] of names.entries()) {
      if (!twins[place]) continue;
      name.kept.push(firstDifference(name.text, twins[place].text));
      name.shown = fitted(name);
    }
  }
  for (const { node, shown } of names) node.textContent = shown;
}

// Rewrites the text of elements that are too narrow for it. The elements of each list share a font.
export function fitApart(...lists) {
  // All are measured first, as cutting a name changes the room of the one beside it.
  const names = lists.map((nodes) => [...nodes].map(measured));
  for (const each of names) cutApart(each);
}
