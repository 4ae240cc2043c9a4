// The table of cases. All are searched and sorted; only one page is ever drawn.
const PAGE_ROWS = 25;
const STRIP_TRIALS = 20;
const LARGEST_FIRST = new Set(["graded", "intermittent"]);
const VIEW_KEYS = ["search", "show", "sort", "page"];
const SORT_BUTTONS = [...document.querySelectorAll("[data-sort]")];
const byName = new Intl.Collator("en", { numeric: true }).compare;
// `sort` is a column's key, with a minus before it for the largest first.
const view = { sort: "rank", sorted: TRACKS, shown: TRACKS, page: 0 };

// Where the view departs from the first one, by `VIEW_KEYS`.
function viewSettings() {
  const sort = view.sort !== "rank" && view.sort;
  const values = [$("#search").value, $("#filter").value, sort, view.page > 0 && view.page + 1];
  return VIEW_KEYS.map((key, place) => [key, values[place]]).filter(([, value]) => value);
}

function restoreView(settings) {
  $("#search").value = settings.get("search") ?? "";
  $("#filter").value = settings.get("show") ?? "";
  if ($("#filter").selectedIndex < 0) $("#filter").value = "";
  sortCases(settings.get("sort") ?? "rank");
  showPage((parseInt(settings.get("page")) || 1) - 1);
}

function isOfKind(track, kind) {
  if (kind === "reset") return track.stretches.length > 1;
  if (kind === "quarantined") return Boolean(track.quarantine);
  return !kind || track.status === kind || track.trouble === kind;
}

function filterCases() {
  const matches = matcher($("#search").value);
  const kind = $("#filter").value;
  view.shown = view.sorted.filter((track) => isOfKind(track, kind) && matches(track.text));
  showPage(0);
}

function sortCases(sort) {
  const descending = sort.startsWith("-");
  const key = descending ? sort.slice(1) : sort;
  if (!SORT_BUTTONS.some((button) => button.dataset.sort === key)) return sortCases("rank");
  const order = descending ? "descending" : "ascending";
  for (const { dataset, parentElement } of SORT_BUTTONS) {
    parentElement.ariaSort = dataset.sort === key ? order : null;
  }
  const compare = key === "name" ? byName : (a, b) => a - b;
  view.sort = sort;
  // A case without the figure goes last, whichever the direction.
  view.sorted = TRACKS.toSorted((a, b) =>
    (a[key] === null) - (b[key] === null) || (descending ? -1 : 1) * compare(a[key], b[key]));
  filterCases();
}

function nextSort(key) {
  const [first, second] = LARGEST_FIRST.has(key) ? [`-${key}`, key] : [key, `-${key}`];
  return view.sort === first ? second : first;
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
      tag(track.subject), " ", track.isOffMain && [tag("not on main"), " "],
      track.quarantine && tag("quarantined")),
    el("td", {}, badge(track.status)),
    el("td", {}, rateCell(track)),
    el("td", { class: "number", "data-label": "graded" }, count(track.graded)),
    el("td", { class: `number ${track.intermittent ? "" : "soft"}` }, percent(track.intermittent)),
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

function startCases(onChange) {
  function on(element, type, change) {
    element.addEventListener(type, change);
    element.addEventListener(type, onChange);
  }
  on($("#search"), "input", filterCases);
  on($("#filter"), "change", filterCases);
  on($("#previous"), "click", () => showPage(view.page - 1));
  on($("#next"), "click", () => showPage(view.page + 1));
  for (const button of SORT_BUTTONS) on(button, "click", () => sortCases(nextSort(button.dataset.sort)));
  filterCases();
}
