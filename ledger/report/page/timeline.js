// One case in the panel: for each subject its timeline, its series and its newest failures.
const MARK_HEIGHTS = { P: 12, F: 24, V: 30, U: 18, S: 3, C: 6 };
const RATE_HEIGHT = 96;
const MARK_MIDDLE = 120;
const LEAST_SLOTS = 24;

function caseDetail(name) {
  if (!CASE_NAMES.has(name)) return null;
  return [
    el("p", { class: "eyebrow" }, "Case"),
    el("h2", { id: "panel-title" }, el("bdi", {}, name)),
    ...TRACKS.filter((track) => track.name === name).flatMap(trackDetail),
  ].filter(Boolean);
}

function trackDetail(track) {
  const { quarantine, elsewhere } = track;
  const title = track.isOffMain ? "Not on main" : elsewhere ? "On main" : "Timeline";
  const notice = (tone, ...words) => el("p", { class: `notice ${tone}` }, words);
  return [
    el("h3", {}, `${title} `, badge(track.status), " ", tag(track.subject)),
    track.status === "gone" && notice("plain", "Later runs have gone on without it: it was deleted " +
      "or renamed, or it stood for a file that now loads."),
    track.status === "blocking" && notice("bad", "Its newest run hit a violation, which blocks a gate."),
    track.onset && notice("bad", `${track.onset}.`),
    quarantine && notice("warn", el("b", {}, `Quarantined until ${quarantine.until.slice(0, 10)}`),
      quarantine.owner && ` (${quarantine.owner})`, `: ${quarantine.reason}`),
    ...trials(track),
    elsewhere && el("details", { class: "elsewhere" },
      el("summary", {}, `On other branches: ${tally(toTrack(elsewhere))}`), trials(toTrack(elsewhere))),
  ];
}

function tally({ letters, earlier }) {
  const bad = letters.replace(/[^FV]/g, "").length;
  return `${bad} of ${earlier ? "the newest " : ""}${letters.length} failed`;
}

function trials(track) {
  const earlier = track.earlier && el("p", { class: "soft" },
    `These are its newest ${track.letters.length} trials; ${count(track.earlier)} came before.`);
  return [
    el("div", { class: "card padded" }, timeline(track), earlier),
    el("div", { class: "card scroll", tabindex: 0 }, seriesTable(track)),
    track.failures.length > 0 &&
      el("div", { class: "card padded" }, el("b", {}, "Newest failures"), track.failures.map(failure)),
  ];
}

const timeOf = (track, place) => DATA.runs[track.runs.at(place)][0];

// A rate knows nothing of violations, so the newest series takes the track's own status.
const shownStretches = ({ stretches, status }) => stretches.with(-1, { ...stretches.at(-1), status });

function timeline(track) {
  const total = track.letters.length;
  const cursor = el("rect", { class: "cursor", y: 0, height: "100%", width: along(1 / total) });
  const chart = el("svg",
    { tabindex: 0, role: "slider", "aria-label": "Trial", "aria-valuemin": 1, "aria-valuemax": total },
    [0, 0.5, 1].map((share) => level("grid", 0, 1, share)),
    shownStretches(track).map((stretch, index) =>
      band(stretch, stretch.start / total, (track.stretches[index + 1]?.start ?? total) / total)),
    cursor,
    [...track.letters].map((letter, place) => mark(letter, place, total)));
  const caption = el("figcaption", { class: "soft" });

  let at;
  function point(place) {
    at = Math.min(Math.max(place, 0), total - 1);
    const [time, run, commit, branch, leg, url] = DATA.runs[track.runs[at]];
    const about = [time, run && `run ${run.slice(0, 24)}`, commit && `commit ${commit}`, branch, leg];
    cursor.setAttribute("x", along(at / total));
    caption.replaceChildren(
      badge(OUTCOMES[track.letters[at]]), " ", ...dotted(...about, jobLink(url)));
    chart.ariaValueNow = at + 1;
    chart.ariaValueText = caption.textContent;
  }
  function pointAt(event) {
    const box = chart.getBoundingClientRect();
    point(Math.floor((total * (event.clientX - box.left)) / box.width));
  }
  chart.addEventListener("click", pointAt);
  // A finger that moves is scrolling.
  chart.addEventListener("pointermove", (event) => event.pointerType === "touch" || pointAt(event));
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -total, End: total }[event.key];
    if (!step) return;
    event.preventDefault();
    point(at + step);
    cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  point(total - 1);

  const axis = (way, labels) =>
    el("span", { class: `axis ${way}` }, labels.map((label) => el("span", {}, label)));
  const days = [0, -1].map((place) => timeOf(track, place).slice(0, 10));
  const reel = el("div", { class: "reel", tabindex: -1 },
    el("div", { style: `--trials: ${total}` }, chart, axis("along", days)));
  return el("figure", { class: "timeline" }, axis("up", ["100%", "50%", "0%"]), reel, caption);
}

function level(kind, from, to, share) {
  const y = RATE_HEIGHT * (1 - share);
  return el("line", { class: kind, x1: along(from), x2: along(to), y1: y, y2: y });
}

// A series' pass rate and interval, over the trials that belong to it.
function band({ status, rate, low, high }, from, to) {
  const x = along(from);
  const size = { width: along(to - from), height: RATE_HEIGHT * (high - low) };
  return el("g", { class: status },
    rate !== null && [
      el("rect", { class: "band", x, y: RATE_HEIGHT * (1 - high), ...size }),
      level("level", from, to, rate),
    ],
    from > 0 && el("line", { class: "cut", x1: x, x2: x, y1: -16, y2: "100%" }),
    from > 0 && to - from > 0.08 && el("text", { x, dx: 5, y: -8 }, "reset"));
}

function mark(letter, place, total) {
  const width = 0.6 / Math.max(total, LEAST_SLOTS);
  const height = MARK_HEIGHTS[letter];
  const x = along((place + 0.5) / total - width / 2);
  const y = MARK_MIDDLE - height / 2;
  return el("rect", { class: letter, x, y, width: along(width), height, rx: 2 });
}

function seriesTable(track) {
  const titles = ["From", "Identity", "Status", "Pass rate", "Passed", "Ungradable"];
  const row = (stretch) => el("tr", {},
    el("td", {}, (stretch.start === 0 && track.began) || timeOf(track, stretch.start).slice(0, 10)),
    el("td", {}, el("code", {}, stretch.identity || "none")),
    el("td", {}, badge(stretch.status)),
    el("td", {}, rateCell(stretch)),
    el("td", { class: "number" }, `${count(stretch.passed)} of ${count(stretch.graded)}`),
    el("td", { class: "number" }, count(stretch.ungradable)));
  return el("table", { class: "series" },
    el("tr", {}, titles.map((title) => el("th", { scope: "col" }, title))),
    shownStretches(track).toReversed().map(row));
}
