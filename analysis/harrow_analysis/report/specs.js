// Sorts, filters and pages the table of rows. Text only ever enters the page through textContent.
"use strict";
const PAGE = 15;
const PATHS = ["list", "model", "spec", "sample"];
const rows = JSON.parse(document.getElementById("spec-data").textContent);
const [filter, wantedStatus, shown, previous, next] = ["filter", "status", "shown", "previous", "next"].map((id) =>
  document.getElementById(id),
);
const headers = [...document.querySelectorAll("#specs th")];
const columns = headers.map((header) => header.textContent);
const STATUS = columns.indexOf("status");
const collator = new Intl.Collator("en", { numeric: true });
let first = 0;

function isWanted(row, words) {
  const statuses = row[STATUS] === "near miss" ? ["", "near miss", "survived"] : ["", row[STATUS]];
  if (!statuses.includes(wantedStatus.value)) return false;
  return row.some((cell, column) => column !== STATUS && typeof cell === "string" && cell.toLowerCase().includes(words));
}

function wordFor(number) {
  return Number.isInteger(number) || Math.abs(number) >= 1000 ? Math.round(number).toLocaleString("en") : Number(number.toPrecision(4));
}

function lineOf(row) {
  const line = document.createElement("tr");
  row.forEach((value, column) => {
    const text = line.insertCell().appendChild(document.createElement("span"));
    text.textContent = typeof value === "number" ? wordFor(value) : value;
    if (column === STATUS) text.className = `badge ${value.replace(" ", "-")}`;
    if (PATHS.includes(columns[column])) text.className = "path";
  });
  return line;
}

function show(from) {
  const words = filter.value.trim().toLowerCase();
  const wanted = rows.filter((row) => isWanted(row, words));
  first = from;
  const page = wanted.slice(first, first + PAGE);
  document.querySelector("#specs tbody").replaceChildren(...page.map(lineOf));
  shown.textContent = page.length ? `${first + 1} to ${first + page.length} of ${wanted.length}` : "none";
  previous.disabled = first === 0;
  next.disabled = first + PAGE >= wanted.length;
}

// Empty cells go last either way.
function sortBy(column) {
  const sign = headers[column].ariaSort === "ascending" ? -1 : 1;
  headers.forEach((header) => header.removeAttribute("aria-sort"));
  headers[column].ariaSort = sign > 0 ? "ascending" : "descending";
  rows.sort(({ [column]: a }, { [column]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
  });
  show(0);
}

headers.forEach((header, column) => header.addEventListener("click", () => sortBy(column)));
filter.addEventListener("input", () => show(0));
wantedStatus.addEventListener("change", () => show(0));
previous.addEventListener("click", () => show(first - PAGE));
next.addEventListener("click", () => show(first + PAGE));
show(0);
