"use strict";
const body = document.querySelector("#tensors tbody");
const rows = [...body.rows];
const headings = [...document.querySelectorAll("#tensors thead tr:last-child th")];
const byName = new Intl.Collator("en", { numeric: true }).compare;
const special = { inf: Infinity, "-inf": -Infinity, nan: -Infinity };

function byNumber(a, b) {
  const [x, y] = [special[a] ?? Number(a), special[b] ?? Number(b)];
  return (x > y) - (x < y);
}

function sortBy(heading, column) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  const compare = heading.matches(".name, .word") ? byName : byNumber;
  const keyed = rows.map((row) => ({ row, key: row.cells[column].textContent }));
  // Empty cells go last in either direction.
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || direction * compare(a.key, b.key));
  body.replaceChildren();
  keyed.forEach(({ row }) => body.append(row));
  headings.forEach((other) => (other.ariaSort = null));
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
}

headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(heading, column)));

document.querySelector("#filter").addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  rows.forEach((row) => (row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted)));
});
