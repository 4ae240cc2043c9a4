// The embedded data, with names for what Python packed into lists.
const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const DATA = embedded("data");
const OUTCOMES = { P: "passed", F: "failed", V: "blocking", U: "ungradable", S: "skipped", C: "cached" };
const CITATIONS = new Map(Object.entries(DATA.citations));
const RETRACTED = new Set(DATA.retracted);
const TEXTS = new Map(Object.entries(DATA.texts));

function toStretch([start, identity, status, passed, graded, ungradable, low, high, intermittent]) {
  const rate = graded ? passed / graded : null;
  return { start, identity, status, passed, graded, ungradable, rate, low, high, intermittent };
}

// A track has the figures of its newest series.
function toTrack([name, subject, letters, runs, packed, failures, rarer], rank) {
  const stretches = packed.map(toStretch);
  const text = `${name} ${subject}`.toLowerCase();
  const own = { name, subject, letters, runs, stretches, failures, rank, text };
  return Object.assign(own, stretches.at(-1), rarer);
}

// One for each case and subject, worst first.
const TRACKS = DATA.tracks.map(toTrack);
const CASE_NAMES = new Set(TRACKS.map((track) => track.name));

// Cited records can outweigh all else, so they are parsed only when a finding is opened.
let records;
function cited(id) {
  records ??= new Map(Object.entries(embedded("records")));
  const [label, where, gist, jobUrl] = CITATIONS.get(id);
  return { record: records.get(id) ?? {}, label, where, gist, jobUrl };
}
