// The page: opening trials, following links, and filtering and sorting the table.

const unpacked = new Map();

// Gives a section or a trial its charts' places, and so its final height.
function fill(part) {
  for (const holder of part.querySelectorAll(":scope > [data-charts]")) {
    if (!unpacked.has(holder)) unpacked.set(holder, unpack(holder));
  }
}

async function follow(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.hidden) filter("");
  if (target.matches("details")) target.open = true;
  fill(target);
  await Promise.all(unpacked.values());  // what opens above it would push it away
  target.scrollIntoView();
}

const search = document.querySelector("input"), table = document.querySelector("table.trials");
const rows = [...table.tBodies[0].rows];

// Shows the trials with this status or code, or else those whose row has every word.
function filter(text) {
  search.value = text;
  const words = text.toLowerCase().split(/\s+/), tagged = (row) => row.dataset.tags.split(" ").includes(text);
  const byTag = text && rows.some(tagged);
  for (const row of rows) {
    const said = [0, 1, row.cells.length - 1].map((n) => row.cells[n].textContent).join(" ").toLowerCase();
    row.hidden = byTag ? !tagged(row) : !words.every((word) => said.includes(word));
    document.getElementById(row.querySelector("a").hash.slice(1)).hidden = row.hidden;
  }
  search.nextElementSibling.value = text ? `${rows.filter((row) => !row.hidden).length} of ${rows.length}` : "";
}

function sortBy(heading) {
  const column = heading.cellIndex, first = column > 1 ? "descending" : "ascending";
  const order = heading.ariaSort === first ? (column > 1 ? "ascending" : "descending") : first;
  const sign = order === "ascending" ? 1 : -1, names = new Intl.Collator("en", { numeric: true });
  const compare = ([a, rankA], [b, rankB]) => {
    if (column < 2) return sign * (column ? rankA - rankB : names.compare(a, b));
    return !a - !b || sign * (a - b);  // empty cells come last
  };
  for (const each of heading.parentNode.cells) each.ariaSort = each === heading ? order : null;
  const sorted = rows.map((row, rank) => [row.cells[column].textContent, rank]).sort(compare);
  table.tBodies[0].append(...sorted.map(([, rank]) => rows[rank]));
}

search.oninput = () => filter(search.value);
document.addEventListener("toggle", ({ target }) => target.open && fill(target), true);
addEventListener("hashchange", () => follow(location.hash));
addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sortBy(target.parentNode);
  if (!target.matches("a[href^='#']")) return;
  if (target.hash === "#trials" && !target.closest("nav")) filter(target.dataset.only ?? "");
  if (target.hash === location.hash) follow(target.hash);  // there will be no hashchange
});
document.querySelectorAll("section, details[open]").forEach(fill);
follow(location.hash);
