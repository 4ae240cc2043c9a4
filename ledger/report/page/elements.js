// Small pieces of the page. Text only ever becomes a text node or an attribute's value.
const $ = (selector) => document.querySelector(selector);
const SVG_TAGS = new Set(["svg", "g", "line", "rect", "circle", "text"]);

function el(tag, attributes, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const count = (number) => number.toLocaleString("en");
const along = (share) => `${100 * share}%`;
const badge = (word, tone = word) => el("span", { class: `badge ${tone}` }, word);
const tag = (text) => text && el("span", { class: "tag" }, text);
const dotted = (...parts) => parts.filter(Boolean).flatMap((part) => [" · ", part]).slice(1);
const caseAddress = (name) => `#case=${encodeURIComponent(name)}`;

// Never 0% or 100% unless exactly so.
function percent(share) {
  if (share === null) return "–";
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

// Whether a lower-case text holds every word of a search.
function matcher(search) {
  const words = search.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}

function rateCell({ status, rate, low, high }) {
  if (rate === null) return el("span", { class: "soft" }, "none graded");
  const chart = el("svg", { "aria-hidden": true },
    el("line", { class: "rail", x2: "100%", y1: 6, y2: 6 }),
    el("line", { class: "reach", x1: along(low), x2: along(high), y1: 6, y2: 6 }),
    el("circle", { cx: along(rate), cy: 6, r: 4.5 }));
  const reach = el("span", { class: "soft" }, `${percent(low).slice(0, -1)}–${percent(high)}`);
  return el("span", { class: `rate ${status}` }, el("b", {}, percent(rate)), chart, reach);
}
