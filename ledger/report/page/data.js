// The embedded data, with names for what Python packed into lists.
const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const DATA = embedded("data");
const OUTCOMES = { P: "passed", F: "failed", U: "ungradable", S: "skipped", C: "cached" };
const QUARANTINED = new Map(DATA.quarantined.map((entry) => [entry.case_id, entry]));
const CITATIONS = new Map(Object.entries(DATA.citations));

function toStretch([start, identity, status, passed, graded, ungradable, low, high, flakeRate]) {
  const rate = graded ? passed / graded : null;
  return { start, identity, status, passed, graded, ungradable, rate, low, high, flakeRate };
}

// One for each case and subject, worst first, with the figures of its newest series.
const TRACKS = DATA.tracks.map(([name, subject, letters, runs, packed, failures, trouble], rank) => {
  const stretches = packed.map(toStretch);
  const text = `${name} ${subject}`.toLowerCase();
  const own = { name, subject, letters, runs, stretches, failures, trouble, rank, text };
  return Object.assign(own, stretches.at(-1));
});
const CASE_NAMES = new Set(TRACKS.map((track) => track.name));

// Cited records can outweigh all else, so they are parsed only when a finding is opened.
let records;
function cited(id) {
  records ??= new Map(Object.entries(embedded("records")));
  const [label, where, gist] = CITATIONS.get(id);
  return { record: records.get(id) ?? {}, label, where, gist };
}
