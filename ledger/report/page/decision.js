// One decision in the panel. Its template has all but the records that its findings cite.
function decisionDetail(prefix) {
  const template = [...document.querySelectorAll("template")]
    .find((each) => each.id.startsWith(`decision-${prefix}`));
  if (!template) return null;
  const detail = template.content.cloneNode(true);
  const findings = [...detail.querySelectorAll(".finding")];
  for (const finding of findings) {
    finding.addEventListener("toggle", () => addEvidence(finding), { once: true });
  }
  detail.querySelector("input")?.addEventListener("input", (event) => {
    const matches = matcher(event.target.value);
    for (const finding of findings) {
      finding.hidden = !matches(finding.firstElementChild.textContent.toLowerCase());
    }
  });
  return [detail];
}

function addEvidence(finding) {
  const { subject, cites } = finding.dataset;
  finding.append(cites
    ? el("div", { class: "card" }, cites.split(" ").map(recordDetail))
    : el("p", { class: "soft" }, "It cites no single record."));
  if (CASE_NAMES.has(subject)) {
    const link = el("a", { class: "link", href: caseAddress(subject) }, "This case's timeline");
    finding.append(el("p", {}, link));
  }
}

function recordDetail(id) {
  const { record, label, where, gist } = cited(id);
  const fields = Object.entries({ id, ...record }).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return [el("dt", {}, name), el("dd", {}, el("code", {}, text))];
  });
  return el("details", { class: "record" },
    el("summary", {},
      el("span", {}, badge(label, record.outcome ?? "plain")),
      el("span", {}, el("code", {}, id.slice(0, 12)), ` ${where.join(" · ")}`,
        el("span", { class: "soft why" }, gist))),
    el("dl", { class: "fields" }, fields));
}
