// The rows of a table to show, given a grouping, an order, a filter and which rows are open.

const MOST_OPENED_BY_A_FILTER = 300;
export const BY_NAME = -1;

function matcherFor(text) {
  if (!text.startsWith("re:")) return (words) => words.includes(text.toLowerCase());
  try {
    const pattern = new RegExp(text.slice(3).replace(/^\(\?[im]+\)/, ""), "im");
    return (words) => pattern.test(words);
  } catch {
    return () => false; // it is still being typed
  }
}

export class Outline {
  constructor(data) {
    Object.assign(this, { rows: data.rows, groupings: data.groupings, columns: data.columns });
    Object.assign(this, { sort: data.sort, isReversed: false, opened: new Set(), closed: new Set() });
    this.grouping = data.grouping ?? "";
    this.setFilter(data.filter ?? "");
  }

  get top() {
    return this.groupings[this.grouping];
  }

  setFilter(text) {
    const matches = matcherFor(text);
    this.closed.clear();
    this.matching = text ? new Set() : null;
    this.holding = new Set();
    // A row comes after those under it.
    for (const [number, row] of text ? this.rows.entries() : []) {
      row.words ??= [
        row.label,
        row.name,
        row.remark,
        ...row.texts.filter((_, at) => this.columns[at].is_text),
        ...(row.children ? [] : row.facts.filter(([name]) => /^(layer|type|tactic)/.test(name)).map((fact) => fact[1])),
      ]
        .join("\n")
        .toLowerCase();
      if (matches(row.words)) this.matching.add(number);
      if (row.children?.some((each) => this.matching.has(each) || this.holding.has(each))) this.holding.add(number);
    }
  }

  isOpen(number) {
    const showsAMatch =
      this.holding.has(number) &&
      !this.matching.has(number) &&
      (this.holding.size < MOST_OPENED_BY_A_FILTER || !this.rows[number].cells);
    return this.opened.has(number) || (showsAMatch && !this.closed.has(number));
  }

  setOpen(number, isOpen) {
    (isOpen ? this.opened : this.closed).add(number);
    (isOpen ? this.closed : this.opened).delete(number);
  }

  sorted(numbers) {
    const direction = this.isReversed ? -1 : 1;
    if (this.sort === null) return this.isReversed ? numbers.toReversed() : numbers;
    const keyOf = (number) =>
      this.sort === BY_NAME ? this.rows[number].label.toLowerCase() : this.rows[number].keys[this.sort];
    return numbers.toSorted((first, second) => {
      const [a, b] = [keyOf(first), keyOf(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return direction * (typeof a === "string" ? (a > b) - (a < b) : b - a);
    });
  }

  lines(numbers = this.top, depth = 0, isFiltered = !!this.matching, lines = []) {
    const shown = isFiltered ? numbers.filter((each) => this.matching.has(each) || this.holding.has(each)) : numbers;
    for (const number of this.sorted(shown)) {
      lines.push({ number, depth });
      const { children } = this.rows[number];
      if (children && this.isOpen(number))
        this.lines(children, depth + 1, isFiltered && !this.matching.has(number), lines);
    }
    return lines;
  }

  pathTo(cell, numbers = this.top) {
    for (const number of numbers) {
      const { cells, children } = this.rows[number];
      const below = cells?.includes(cell) ? [] : children && this.pathTo(cell, children);
      if (below) return [number, ...below];
    }
    return null;
  }

  openHeaviest() {
    const weight = (number) => this.rows[number].bar ?? 0;
    const total = this.top.reduce((sum, each) => sum + weight(each), 0);
    for (const number of this.top) if (weight(number) >= 0.3 * total && total > 0) this.setOpen(number, true);
  }
}
