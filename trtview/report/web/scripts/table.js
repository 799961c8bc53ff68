// Rows that open, sort and filter. Only those in view have elements.
import { detailOf } from "./detail.js";
import { clamp, html, largest, onKeys } from "./dom.js";
import { BY_NAME, Outline } from "./outline.js";

const ROW_PIXELS = 24;
const ROWS_DRAWN = 40;

function barOf({ bar = 0, hues = [] }, most, isTwoSided) {
  const share = Math.min(Math.abs(bar) / most, 1) * (isTwoSided ? 50 : 100);
  const whole = hues.reduce((sum, [weight]) => sum + weight, 0);
  const gap = isTwoSided && html("b", { style: { width: `${bar < 0 ? 50 - share : 50}%` } });
  const parts = hues.map(([weight, hue]) =>
    html("i", { class: `hue-${hue}`, style: { width: `${(share * weight) / whole}%` } }),
  );
  return html("span", { class: "bar" }, gap, parts);
}

export function drawTable(figure, data, _choose, linkTo) {
  const outline = new Outline(data);
  const columns = data.columns
    .map((column, place) => ({
      ...column,
      place,
      letters: largest(
        data.rows.map((row) => row.texts[place].length),
        0,
      ),
    }))
    .filter((column) => column.letters);
  const cellOf = (tag, column, attributes, text) => {
    const kind = `${column.is_text ? "words" : ""} ${column.is_minor ? "minor" : ""}`;
    const width = `${clamp(Math.max(column.letters, column.title.length), 3, 24) + 2.2}ch`;
    return html(tag, { class: kind, style: { width }, ...attributes }, text);
  };
  const titles = html("div", { class: "line-of titles", role: "row" });
  const body = html("div", { class: "body", role: "rowgroup" });
  const list = html(
    "div",
    { class: "rows", tabindex: 0, role: "treegrid", "aria-label": "Layers", onscroll: draw },
    titles,
    body,
  );
  const detail = html("aside", { class: "detail", tabindex: 0, "aria-live": "polite" });
  const count = html("span", { class: "dim" });
  let [lines, selected, mostBar] = [[], -1, 1];

  function lineOf({ number, depth }, position) {
    const row = data.rows[number];
    const isOpen = row.children && outline.isOpen(number);
    const name = html(
      "span",
      { class: "first", role: "gridcell", title: row.name ?? row.label, style: { paddingLeft: `${0.3 + depth}rem` } },
      html("span", { class: "twisty" }, row.children && (isOpen ? "\u25be" : "\u25b8")),
      row.findings && html("b", { class: "warn" }, "! "),
      row.label,
      row.remark && html("span", { class: "dim" }, `\u2003${row.remark}`),
    );
    const onclick = (event) => {
      if (row.children && (number === selected || event.target.matches(".twisty"))) outline.setOpen(number, !isOpen);
      select(number);
      relist();
    };
    const state = {
      "aria-selected": number === selected,
      "aria-expanded": isOpen,
      "aria-level": depth + 1,
      id: `${linkTo("row").slice(1)}-${number}`,
    };
    const cells = columns.map((column) => cellOf("span", column, { role: "gridcell" }, row.texts[column.place]));
    return html(
      "div",
      { class: "line-of", role: "row", ...state, style: { top: `${position * ROW_PIXELS}px` }, onclick },
      name,
      barOf(row, mostBar, data.isTwoSided),
      cells,
    );
  }

  function draw() {
    const first = Math.max(Math.floor(list.scrollTop / ROW_PIXELS) - 8, 0);
    body.replaceChildren(...lines.slice(first, first + ROWS_DRAWN).map((line, place) => lineOf(line, first + place)));
    list.setAttribute("aria-activedescendant", body.querySelector('[aria-selected="true"]')?.id ?? "");
  }

  function relist() {
    lines = outline.lines();
    mostBar = largest(
      lines.map(({ number }) =>
        data.rows[number].children && outline.isOpen(number) && data.rows[number].children.length > 1
          ? 0
          : Math.abs(data.rows[number].bar ?? 0),
      ),
      1e-12,
    );
    body.style.height = `${lines.length * ROW_PIXELS}px`;
    count.textContent = lines.length
      ? `${lines.length.toLocaleString("en")} ${lines.length > 1 ? "rows" : "row"}`
      : "Nothing matches.";
    draw();
  }

  function sortBy(place, isToggled) {
    outline.isReversed = isToggled && outline.sort === place && !outline.isReversed;
    outline.sort = place;
    for (const title of titles.querySelectorAll("button")) {
      if (title.value === String(place))
        title.setAttribute("aria-sort", outline.isReversed ? "ascending" : "descending");
      else title.removeAttribute("aria-sort");
    }
    list.scrollTop = 0;
    relist();
  }

  function select(number, keepsAddress) {
    selected = number;
    detail.replaceChildren(...detailOf(data.rows[number], linkTo));
    const cell = data.rows[number].cells?.[0];
    if (cell !== undefined && !keepsAddress) history.replaceState(null, "", linkTo(cell));
  }

  const position = () => lines.findIndex((line) => line.number === selected);

  function moveTo(wanted) {
    if (!lines.length) return;
    const at = clamp(wanted, 0, lines.length - 1);
    select(lines[at].number);
    list.scrollTop = clamp(list.scrollTop, (at + 2) * ROW_PIXELS - list.clientHeight, at * ROW_PIXELS);
    draw();
  }

  const opening = (isOpen) => () => {
    outline.setOpen(selected, isOpen ?? !outline.isOpen(selected));
    relist();
  };
  const step = (rows) => () => moveTo(position() + rows);
  onKeys(list, {
    ArrowDown: step(1),
    ArrowUp: step(-1),
    PageDown: step(20),
    PageUp: step(-20),
    Home: step(-Infinity),
    End: step(Infinity),
    ArrowRight: opening(true),
    ArrowLeft: opening(false),
    Enter: opening(),
  });

  const sorter = (place) => ({
    type: "button",
    role: "columnheader",
    value: String(place),
    onclick: () => sortBy(place, true),
    onkeydown: (event) => event.stopPropagation(),
  });
  titles.append(
    html("button", { class: "first", ...sorter(BY_NAME) }, "layer"),
    html("span", { class: "bar" }),
    ...columns.map((column) => cellOf("button", column, sorter(column.place), column.title)),
  );
  const oninput = () => {
    outline.setFilter(filter.value);
    list.scrollTop = 0;
    relist();
  };
  const filter = html("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    value: data.filter,
    oninput,
  });
  const onchange = () => {
    outline.grouping = grouping.value;
    outline.openHeaviest();
    relist();
  };
  const names = Object.keys(data.groupings);
  const grouping = html(
    "select",
    { "aria-label": "Group by", onchange },
    names.map((name) => html("option", { value: name }, `by ${name}`)),
  );
  grouping.value = outline.grouping;
  const inOrder = html("button", { type: "button", onclick: () => sortBy(null) }, "In the order they run");
  figure.append(
    html("div", { class: "tools" }, filter, names.length > 1 && [grouping, inOrder], count),
    html("div", { class: "explorer" }, list, detail),
  );
  outline.openHeaviest();
  sortBy(outline.sort);
  const leading = lines.find((line) => data.rows[line.number].cells) ?? lines[0];
  if (leading) select(leading.number, true);
  draw();

  return function reveal(cell) {
    if (!outline.pathTo(cell)) outline.grouping = grouping.value = names[0];
    const path = outline.pathTo(cell);
    if (!path) return;
    filter.value = "";
    outline.setFilter("");
    for (const number of path.slice(0, -1)) outline.setOpen(number, true);
    select(path.at(-1), true);
    relist();
    list.scrollTop = (position() + 1) * ROW_PIXELS - list.clientHeight / 2;
    draw();
    figure.scrollIntoView();
    list.focus({ preventScroll: true });
  };
}
