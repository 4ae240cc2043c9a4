// One decision in the panel. Its template has all but the records that its findings cite.
function decisionDetail(prefix) {
  const template = [...document.querySelectorAll("template")]
    .find((each) => each.id.startsWith(`decision-${prefix}`));
  if (!prefix || !template) return null;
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
  const { record, label, where, gist, jobUrl } = cited(id);
  const fields = Object.entries({ id, ...record }).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return [el("dt", {}, name), el("dd", {}, el("code", {}, text))];
  });
  const tone = record.violations ? "blocking" : record.outcome ?? "plain";
  return el("details", { class: "record" },
    el("summary", {},
      el("span", {}, RETRACTED.has(id) ? badge("retracted", "plain") : badge(label, tone)),
      el("span", {}, el("code", {}, id.slice(0, 12)), ` ${where.join(" · ")}`,
        el("span", { class: "soft why" }, gist))),
    RETRACTED.has(id) &&
      el("p", { class: "notice warn" }, "It was retracted, so it no longer counts and its text is withheld."),
    jobUrl && el("p", {}, jobLink(jobUrl)),
    fullText(record.artifacts?.failure_text),
    el("dl", { class: "fields" }, fields));
}
