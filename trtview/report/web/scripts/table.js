// Rows that open, sort and filter. Only those in view have elements.
import { detailOf } from "./detail.js";
import { clamp, html, largest, onEachWidth, onKeys } from "./dom.js";
import { onlyRowsOf } from "./filter.js";
import { fitApart } from "./names.js";
import { BY_NAME, Outline } from "./outline.js";
import { printedTable } from "./printing.js";

const ROWS_DRAWN = 40;
const SIGNED_ORDER_NAMES = { other: "largest change first", descending: "slower first", ascending: "faster first" };

function barOf({ bar = 0, hues = [] }, most, isTwoSided) {
  const share = Math.min(Math.abs(bar) / most, 1) * (isTwoSided ? 50 : 100);
  const whole = hues.reduce((sum, [weight]) => sum + weight, 0);
  const gap = isTwoSided && html("b", { style: { width: `${bar < 0 ? 50 - share : 50}%` } });
  const parts = hues.map(([weight, hue]) =>
    html("i", { class: `hue-${hue}`, style: { width: `${(share * weight) / whole}%` } }),
  );
  return html("span", { class: "bar" }, gap, parts);
}

function filledColumns({ columns, rows }) {
  const measured = columns.map((column, place) => {
    const lengths = rows.map((row) => row.texts[place].length);
    return { ...column, place, letters: largest(lengths, 0) };
  });
  return measured.filter((column) => column.letters);
}

function cellOf(tag, column, attributes, text) {
  const kinds = [column.is_text && "words", column.is_minor && "minor", column.is_remark && "aside"];
  const cell = html(tag, { class: kinds.filter(Boolean).join(" "), ...attributes }, text);
  cell.style.setProperty(
    "--letters",
    clamp(Math.max(column.letters, column.title.length), 3, column.is_remark ? 26 : 14),
  );
  return cell;
}

function nameOf(row, depth, isOpen) {
  const cell = html(
    "span",
    { class: "first", role: "gridcell", title: row.name ?? row.label },
    html("span", { class: "twisty" }, row.children && (isOpen ? "\u25be" : "\u25b8")),
    row.findings && html("b", { class: "warn" }, "!"),
    html("span", { class: "text" }, row.label),
    row.remark && html("span", { class: "remark dim" }, row.remark),
  );
  cell.style.setProperty("--depth", depth);
  return cell;
}

// Returns what each kind of address does to the table.
export function drawTable(figure, data, { scope, linkTo }) {
  const outline = new Outline(data);
  const columns = filledColumns(data);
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
  const rowPixels = () => Number.parseFloat(getComputedStyle(list).getPropertyValue("--row"));
  const position = () => lines.findIndex((line) => line.number === selected);
  let lines = [];
  let selected = -1;
  let longestBar = 1;

  function lineOf({ number, depth }, top) {
    const row = data.rows[number];
    const isOpen = row.children && outline.isOpen(number);
    const onclick = (event) => {
      if (row.children && (number === selected || event.target.matches(".twisty"))) setOpen(number, !isOpen);
      choose(number);
      draw();
    };
    const state = {
      "aria-selected": number === selected,
      "aria-expanded": isOpen,
      "aria-level": depth + 1,
      id: `${scope}-line-${number}`,
    };
    const cells = columns.map((column) => cellOf("span", column, { role: "gridcell" }, row.texts[column.place]));
    return html(
      "div",
      { class: "line-of", role: "row", ...state, style: { top: `${top}px` }, onclick },
      nameOf(row, depth, isOpen),
      barOf(row, longestBar, data.isTwoSided),
      cells,
    );
  }

  function draw() {
    const pixels = rowPixels();
    body.style.height = `${lines.length * pixels}px`;
    const first = Math.max(Math.floor(list.scrollTop / pixels) - 8, 0);
    const drawn = lines.slice(first, first + ROWS_DRAWN);
    body.replaceChildren(...drawn.map((line, place) => lineOf(line, (first + place) * pixels)));
    fitApart(body.querySelectorAll(".text"), body.querySelectorAll(".remark"));
    list.setAttribute("aria-activedescendant", body.querySelector('[aria-selected="true"]')?.id ?? "");
  }

  function countText() {
    if (!lines.length) return "Nothing matches.";
    const rows = `${lines.length.toLocaleString("en")} ${lines.length > 1 ? "rows" : "row"}`;
    return data.columns[outline.sort]?.is_signed ? `${rows}, ${SIGNED_ORDER_NAMES[outline.order]}` : rows;
  }

  function relist() {
    lines = outline.lines();
    longestBar = outline.longestBar();
    count.textContent = countText();
    for (const title of titles.querySelectorAll("button")) {
      if (title.value === String(outline.sort)) title.setAttribute("aria-sort", outline.order);
      else title.removeAttribute("aria-sort");
    }
    if (position() < 0) showLeading();
    draw();
  }

  // From here on, paper gets these rows in place of the table that the page was written with.
  function rearrange() {
    figure.classList.add("rearranged");
    relist();
  }

  function rearrangeFromTheTop() {
    list.scrollTop = 0;
    rearrange();
  }

  function setOpen(number, isOpen) {
    outline.setOpen(number, isOpen);
    rearrange();
  }

  function show(number) {
    selected = number;
    detail.replaceChildren(...(number < 0 ? [] : detailOf(data.rows[number], linkTo)));
  }

  // The row that was shown has left the list, so neither the detail nor the address may keep it.
  function showLeading() {
    if (selected >= 0 && location.hash === addressOf(selected)) history.replaceState(null, "", `#${scope}`);
    const leading = lines.find((line) => data.rows[line.number].cells) ?? lines[0];
    show(leading?.number ?? -1);
  }

  // A layer has one row, which serves every grouping. A kernel can be in several.
  function addressOf(number) {
    const cell = data.rows[number].cells?.[0];
    const holders = data.rows.filter((row) => row.cells?.includes(cell));
    return holders.length === 1 ? linkTo(cell) : `#${scope}-row-${number}`;
  }

  function choose(number) {
    show(number);
    history.replaceState(null, "", addressOf(number));
  }

  function moveTo(wanted) {
    if (!lines.length) return;
    const at = clamp(wanted, 0, lines.length - 1);
    choose(lines[at].number);
    const lowest = (at + 1) * rowPixels() + titles.offsetHeight - list.clientHeight;
    list.scrollTop = clamp(list.scrollTop, lowest, at * rowPixels());
    draw();
  }

  const step = (rows) => () => moveTo(position() + rows);
  onKeys(list, {
    ArrowDown: step(1),
    ArrowUp: step(-1),
    PageDown: step(20),
    PageUp: step(-20),
    Home: step(-Infinity),
    End: step(Infinity),
    ArrowRight: () => setOpen(selected, true),
    ArrowLeft: () => setOpen(selected, false),
    Enter: () => setOpen(selected, !outline.isOpen(selected)),
  });

  const sortingBy = (place) => () => {
    outline.sortBy(place);
    rearrangeFromTheTop();
  };
  const sorter = (place) => ({
    type: "button",
    role: "columnheader",
    value: String(place),
    onclick: sortingBy(place),
    onkeydown: (event) => event.stopPropagation(),
  });
  titles.append(
    html("button", { class: "first", ...sorter(BY_NAME) }, "layer"),
    html("span", { class: "bar" }),
    ...columns.map((column) => cellOf("button", column, sorter(column.place), column.title)),
  );

  function filterBy(text) {
    outline.setFilter(text);
    rearrangeFromTheTop();
  }

  const filter = html("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    value: data.filter,
    oninput: () => filterBy(filter.value),
  });
  const onchange = () => {
    outline.grouping = grouping.value;
    outline.openHeaviest();
    rearrangeFromTheTop();
  };
  const names = Object.keys(data.groupings);
  const grouping = html(
    "select",
    { "aria-label": "Group by", onchange },
    names.map((name) => html("option", { value: name }, `by ${name}`)),
  );
  grouping.value = outline.grouping;
  const inOrder = html("button", { type: "button", onclick: sortingBy(null) }, "In the order they run");
  figure.append(
    html("div", { class: "tools" }, filter, names.length > 1 && [grouping, inOrder], count),
    html("div", { class: "explorer" }, list, detail),
  );
  outline.openHeaviest();
  onEachWidth(figure, relist);

  const dropPrinted = () => figure.querySelector(".printed")?.remove();
  addEventListener("beforeprint", () => {
    dropPrinted();
    const isWrittenOut = figure.nextElementSibling?.matches(".replaced") && !figure.matches(".rearranged");
    if (isWrittenOut) return;
    const caption = [outline.grouping && `By ${outline.grouping}`, outline.matching && `Filter: ${filter.value}`];
    figure.append(printedTable(outline, columns, [...caption, countText()].filter(Boolean).join(" \u00b7 ")));
  });
  addEventListener("afterprint", dropPrinted);

  function comeIntoView() {
    figure.scrollIntoView();
    list.focus({ preventScroll: true });
  }

  function reveal(isWanted) {
    const holder = [outline.grouping, ...names].find((name) => outline.pathTo(isWanted, data.groupings[name]));
    if (holder === undefined) return;
    outline.grouping = holder;
    grouping.value = holder;
    filter.value = "";
    outline.setFilter("");
    const path = outline.pathTo(isWanted);
    for (const number of path.slice(0, -1)) outline.setOpen(number, true);
    show(path.at(-1));
    rearrange();
    list.scrollTop = (position() + 1) * rowPixels() - list.clientHeight / 2;
    draw();
    comeIntoView();
  }

  return {
    layer: (cell) => reveal((number) => data.rows[number].cells?.includes(Number(cell))),
    row: (wanted) => reveal((number) => number === Number(wanted)),
    only: (name) => {
      filter.value = onlyRowsOf(name);
      filterBy(filter.value);
      comeIntoView();
    },
  };
}
