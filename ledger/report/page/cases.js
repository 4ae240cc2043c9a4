// The table of cases. All are searched and sorted; only one page is ever drawn.
const PAGE_ROWS = 25;
const STRIP_TRIALS = 20;
const LARGEST_FIRST = new Set(["graded", "flakeRate"]);
const byName = new Intl.Collator("en", { numeric: true }).compare;
const view = { sorted: TRACKS, shown: TRACKS, page: 0 };

function isOfKind(track, kind) {
  if (kind === "reset") return track.stretches.length > 1;
  if (kind === "quarantined") return QUARANTINED.has(track.name);
  return !kind || track.status === kind || track.trouble === kind;
}

function filterCases() {
  const matches = matcher($("#search").value);
  const kind = $("#filter").value;
  view.shown = view.sorted.filter((track) => isOfKind(track, kind) && matches(track.text));
  showPage(0);
}

function sortCases(button) {
  const key = button.dataset.sort;
  const header = button.parentElement;
  const descending = header.ariaSort ? header.ariaSort === "ascending" : LARGEST_FIRST.has(key);
  for (const other of header.parentElement.children) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  const compare = key === "name" ? byName : (a, b) => a - b;
  // A case without the figure goes last, whichever the direction.
  view.sorted = TRACKS.toSorted((a, b) =>
    (a[key] === null) - (b[key] === null) || (descending ? -1 : 1) * compare(a[key], b[key]));
  filterCases();
}

function showPage(page) {
  const total = view.shown.length;
  const last = Math.max(0, Math.ceil(total / PAGE_ROWS) - 1);
  view.page = Math.min(Math.max(page, 0), last);
  const first = view.page * PAGE_ROWS;
  const rows = view.shown.slice(first, first + PAGE_ROWS);
  $("#rates tbody").replaceChildren(...rows.map(caseRow));
  $("#showing").textContent = total
    ? `${count(first + 1)}–${count(first + rows.length)} of ${count(total)}`
    : "No case matches.";
  // Not `disabled`, which would drop the keyboard's focus.
  $("#previous").ariaDisabled = view.page === 0;
  $("#next").ariaDisabled = view.page === last;
}

function caseRow(track) {
  return el("tr", {},
    el("td", {},
      el("a", { href: caseAddress(track.name) }, el("bdi", {}, track.name)), " ",
      tag(track.subject), " ", QUARANTINED.has(track.name) && tag("quarantined")),
    el("td", {}, badge(track.status)),
    el("td", {}, rateCell(track)),
    el("td", { class: "number", "data-label": "graded" }, count(track.graded)),
    el("td", { class: `number ${track.flakeRate ? "" : "soft"}` }, percent(track.flakeRate)),
    el("td", {}, strip(track)));
}

function strip({ letters, stretches }) {
  const from = Math.max(0, letters.length - STRIP_TRIALS);
  const resets = new Set(stretches.map((stretch) => stretch.start));
  const newest = [...letters.slice(from)];
  const tally = Object.entries(OUTCOMES)
    .filter(([letter]) => newest.includes(letter))
    .map(([letter, word]) => `${newest.filter((each) => each === letter).length} ${word}`);
  const marks = newest.map((letter, place) => [
    place > 0 && resets.has(from + place) && el("i", { class: "reset" }),
    el("i", { class: `mark ${letter}` }),
  ]);
  return el("span", { class: "strip", role: "img", "aria-label": tally.join(", ") }, marks);
}

function startCases() {
  $("#search").addEventListener("input", filterCases);
  $("#filter").addEventListener("change", filterCases);
  $("#previous").addEventListener("click", () => showPage(view.page - 1));
  $("#next").addEventListener("click", () => showPage(view.page + 1));
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.addEventListener("click", () => sortCases(button));
  }
  filterCases();
}
