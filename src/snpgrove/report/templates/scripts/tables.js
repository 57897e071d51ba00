const collator = new Intl.Collator("en", { numeric: true });

function compareCells(one, other) {
  if ("number" in one.dataset && "number" in other.dataset) {
    return one.dataset.number - other.dataset.number;
  }
  return collator.compare(one.textContent, other.textContent);
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const body = heading.closest("table").tBodies[0];
  const cell = (row) => row.cells[heading.cellIndex];
  body.append(...[...body.rows].sort((one, other) => sign * compareCells(cell(one), cell(other))));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

/** Keeps the rows that hold every word, and returns their number. Commas do not count. */
function filterRows(rows, query) {
  const plain = (text) => text.toLowerCase().replaceAll(",", "");
  const words = plain(query).split(/\s+/);
  for (const row of rows) {
    const text = plain([...row.cells].map((cell) => cell.textContent).join("\t"));
    row.hidden = !words.every((word) => text.includes(word));
  }
  return rows.filter((row) => !row.hidden).length;
}

/** The rows that pass the filter, with every column and digit that the table's file has. */
function downloadRows(table) {
  const rows = [...table.tBodies[0].rows].filter((row) => !row.hidden);
  const text = [table, ...rows].map((part) => part.dataset.line).join("");
  download(`data:text/tab-separated-values;charset=utf-8,${encodeURIComponent(text)}`, `${table.id}.tsv`);
}

function enhanceTable(table) {
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  // A button inside a heading would be left out when a printed page repeats it.
  for (const heading of headings) {
    heading.tabIndex = 0;
    heading.title = "Sort by this column";
    heading.onclick = () => sortBy(heading);
    heading.onkeydown = (event) => event.key === "Enter" && sortBy(heading);
    for (const row of rows) row.cells[heading.cellIndex].dataset.label = heading.textContent;
  }
  table.classList.add("labelled");
  const count = element("output", { className: "caption" });
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the table" });
  filter.oninput = () => {
    count.value = `${thousands(filterRows(rows, filter.value))} of ${thousands(rows.length)} rows`;
  };
  table.parentElement.before(toolbar(filter, button("Download TSV", () => downloadRows(table)), count));
}

document.querySelectorAll(".sortable").forEach(enhanceTable);
