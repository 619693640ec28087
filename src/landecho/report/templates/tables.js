// Sorting tables by a column. A long one comes as JSON, and only one page of its rows is ever in the document.
const byName = new Intl.Collator("en", { numeric: true }).compare;

// Numbers if every cell starts with one, and else names. Empty cells come last either way.
function sorted(rows, textOf, direction) {
  const keyed = rows.map((row) => {
    const text = textOf(row).trim();
    return { row, text, number: parseFloat(text.replace(/^< |,/g, "")), empty: text === "" || text === "\u2013" };
  });
  const numeric = keyed.every((key) => key.empty || !Number.isNaN(key.number));
  const order = (one, other) => (numeric && one.number - other.number) || (one.text === other.text ? 0 : byName(one.text, other.text));
  return keyed.sort((one, other) => one.empty - other.empty || direction * order(one, other)).map((key) => key.row);
}

function shortTable(body) {
  return (column, direction) => body.append(...sorted([...body.rows], (row) => row.cells[column]?.textContent ?? "", direction));
}

// The last item of each row says whether it is doubtful.
function longTable(table, rows) {
  const body = table.tBodies[0], size = body.rows.length, bar = box(document.body, "pager");
  const search = Object.assign(document.createElement("input"), { type: "search", placeholder: "Find by name" });
  const status = document.createElement("span");
  let first = 0;
  const show = (start) => {
    const wanted = search.value.trim().toLowerCase(), found = rows.filter((row) => row[0].toLowerCase().includes(wanted));
    first = start;
    body.replaceChildren();
    for (const row of found.slice(first, first + size)) {
      const line = Object.assign(body.insertRow(), { className: row.at(-1) ? "doubtful" : "" });
      for (const text of row.slice(0, -1)) line.insertCell().textContent = text;
    }
    const [from, to, all] = [Math.min(first + 1, found.length), first + body.rows.length, found.length];
    status.textContent = `${from.toLocaleString("en")} to ${to.toLocaleString("en")} of ${all.toLocaleString("en")}`;
    [back.disabled, next.disabled] = [first === 0, to === all];
  };
  bar.append(search);
  const back = button(bar, "Previous", "Previous rows", () => show(first - size));
  const next = button(bar, "Next", "Next rows", () => show(first + size));
  bar.append(status);
  table.parentElement.before(bar);
  search.addEventListener("input", () => show(0));
  show(0);
  return (column, direction) => {
    rows = sorted(rows, (row) => row[column], direction);
    show(0);
  };
}

for (const table of document.querySelectorAll("table:not(.fixed)")) {
  if (table.tHead?.rows.length !== 1 || !(table.tBodies[0]?.rows.length > 1)) continue;
  const data = table.querySelector("script"), heads = [...table.tHead.rows[0].cells];
  const sortBy = data ? longTable(table, JSON.parse(data.textContent)) : shortTable(table.tBodies[0]);
  heads.forEach((head, column) => {
    const content = [...head.childNodes];
    button(head, "", "Sort", () => {
      const direction = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach((each) => each.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      sortBy(column, direction);
    }).append(...content);
  });
}
