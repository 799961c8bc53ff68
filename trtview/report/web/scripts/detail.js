// Everything about one row, with its neighbours and the tensors between them.
import { html } from "./dom.js";

function sideOf(tensors, isInput, linkTo) {
  const branches = tensors.map(({ name, text, hue, ends }) => {
    const nodes = ends.map(([cell, label]) => html("a", { class: "node", href: linkTo(cell), title: label }, label));
    const others = nodes.length ? nodes : html("span", { class: "node dim", title: name }, name || "unnamed");
    const tensor = html("div", { class: `tensor hue-${hue}`, title: name }, text);
    return html("div", { class: "branch" }, isInput ? [others, tensor] : [tensor, others]);
  });
  return html("div", { class: "side" }, branches);
}

export function detailOf(row, linkTo) {
  const { label, name, findings = [], facts, links } = row;
  const flow =
    links &&
    html(
      "div",
      { class: "flow" },
      sideOf(links[0], true, linkTo),
      html("span", { class: "node" }, label),
      sideOf(links[1], false, linkTo),
    );
  return [
    flow ?? "",
    html("h3", {}, name ?? label),
    ...findings.map((title) => html("p", { class: "warn" }, `! ${title}`)),
    html(
      "dl",
      {},
      facts.map(([title, text]) => [html("dt", {}, title), html("dd", {}, text)]),
    ),
  ];
}
