// Which rows a filter's text matches.

const PATTERN_PREFIX = "re:";
const ONLY_PREFIX = "only:";

const plain = (text) => text.toLowerCase().replace(/[^\S\n]+/g, " ");
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// The filter that leaves the rows which a diff sums under that kind or module.
export const onlyRowsOf = (name) => ONLY_PREFIX + name;

// A row's state is left out, or else "changed" would find the rows that say "unchanged".
function textOf(row, columns) {
  const cells = row.texts.filter((text, at) => columns[at].is_text && text !== row.state);
  const shown = [row.label, row.remark].filter(Boolean).join(" ");
  return plain([row.label, row.remark, shown, row.name, ...cells, ...(row.words ?? [])].join("\n"));
}

function patternOf(text) {
  if (text.startsWith(PATTERN_PREFIX)) {
    return new RegExp(text.slice(PATTERN_PREFIX.length).replace(/^\(\?[im]+\)/, ""), "im");
  }
  // A star stands for any number, as it does in a row such as blocks.*/fc1.
  return new RegExp(plain(text).trim().split(/\*+/).map(escaped).join("[\\d*]+"));
}

export function matcherFor(text, columns) {
  if (text.startsWith(ONLY_PREFIX) && columns.some((column) => column.is_signed)) {
    const name = text.slice(ONLY_PREFIX.length).trim();
    return (row) => row.countsUnder?.includes(name);
  }
  let pattern;
  try {
    pattern = patternOf(text);
  } catch {
    return () => false; // it is still being typed
  }
  return (row) => {
    row.searched ??= textOf(row, columns);
    return pattern.test(row.searched) || row.state?.search(pattern) === 0;
  };
}
