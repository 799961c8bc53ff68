// The rows of a table to show, given a grouping, an order, a filter and which rows are open.
import { matcherFor } from "./filter.js";

const MOST_OPENED_BY_A_FILTER = 300;
export const BY_NAME = -1;
// The orders that clicks on a column's title go through.
const ORDERS = ["descending", "ascending"];
const SIGNED_ORDERS = ["other", "descending", "ascending"]; // "other" is by size, in the words of aria-sort

export class Outline {
  constructor(data) {
    Object.assign(this, { rows: data.rows, groupings: data.groupings, columns: data.columns });
    Object.assign(this, { opened: new Set(), closed: new Set() });
    this.grouping = data.grouping ?? "";
    this.sortBy(data.sort);
    this.setFilter(data.filter ?? "");
  }

  get top() {
    return this.groupings[this.grouping];
  }

  // Sorts by a column, or in the next order if it is sorted by that one already.
  sortBy(place) {
    const orders = this.columns[place]?.is_signed ? SIGNED_ORDERS : ORDERS;
    const isAgain = place === this.sort && place !== null;
    this.order = isAgain ? orders[(orders.indexOf(this.order) + 1) % orders.length] : orders[0];
    this.sort = place;
  }

  setFilter(text) {
    const matches = matcherFor(text, this.columns);
    this.closed.clear();
    this.matching = text.trim() ? new Set() : null;
    this.holding = new Set();
    // A row comes after those under it.
    for (const [number, row] of this.matching ? this.rows.entries() : []) {
      if (matches(row)) this.matching.add(number);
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
    if (this.sort === null) return numbers;
    const direction = this.order === "ascending" ? -1 : 1;
    const keyOf = (number) =>
      this.sort === BY_NAME ? this.rows[number].label.toLowerCase() : this.rows[number].keys[this.sort];
    return numbers.toSorted((first, second) => {
      const [a, b] = [keyOf(first), keyOf(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      if (this.order === "other") return Math.abs(b) - Math.abs(a);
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

  // Returns the rows from the top down to the first that passes the test.
  pathTo(isWanted, numbers = this.top) {
    for (const number of numbers) {
      const { children } = this.rows[number];
      const below = isWanted(number) ? [] : children && this.pathTo(isWanted, children);
      if (below) return [number, ...below];
    }
    return null;
  }

  // Returns the longest bar that would show with no filter, so that filtering changes no bar's length.
  longestBar(numbers = this.top) {
    let longest = 1e-12;
    for (const number of numbers) {
      const { bar = 0, children } = this.rows[number];
      const isSplit = children?.length > 1 && this.opened.has(number) && children.some((each) => this.rows[each].bar);
      longest = Math.max(longest, isSplit ? this.longestBar(children) : Math.abs(bar));
    }
    return longest;
  }

  openHeaviest() {
    const weight = (number) => this.rows[number].bar ?? 0;
    const total = this.top.reduce((sum, each) => sum + weight(each), 0);
    for (const number of this.top) if (weight(number) >= 0.3 * total && total > 0) this.setOpen(number, true);
  }
}
