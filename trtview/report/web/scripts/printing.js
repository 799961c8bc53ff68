// The rows that a reader has chosen, as a plain table for paper.
import { html } from "./dom.js";

const MOST_PRINTED = 1000;

function printedRow(row, depth, columns) {
  const name = html(
    "span",
    { class: "label long", style: { marginLeft: `${depth}em` } },
    row.label,
    row.remark && html("span", { class: "dim" }, ` ${row.remark}`),
  );
  const cells = columns.map((column) => html("td", { class: column.is_text ? "left" : "" }, row.texts[column.place]));
  return html("tr", {}, html("td", { class: "left" }, name), cells);
}

export function printedTable(outline, columns, caption) {
  const lines = outline.lines();
  const titles = columns.map((column) => html("th", { class: column.is_text ? "left" : "" }, column.title));
  const rows = lines
    .slice(0, MOST_PRINTED)
    .map(({ number, depth }) => printedRow(outline.rows[number], depth, columns));
  const rest = lines.length - rows.length;
  return html(
    "div",
    { class: "printed" },
    html("p", { class: "dim" }, caption),
    html(
      "table",
      {},
      html("thead", {}, html("tr", {}, html("th", { class: "left" }, "layer"), titles)),
      html("tbody", {}, rows),
    ),
    rest > 0 && html("p", { class: "dim" }, `${rest.toLocaleString("en")} more rows are not printed.`),
  );
}
