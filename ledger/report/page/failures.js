// A failure: its message, its full text and its job.
function jobLink(url) {
  const host = url?.split("/")[2].split("@").at(-1);
  return url && el("a", { class: "link", href: url, rel: "noreferrer" }, `job on ${host}`);
}

function fullText(blob) {
  if (!blob) return null;
  const text = TEXTS.get(blob);
  const command = el("code", {}, `ledger show ${blob.slice(0, 12)} --restore FILE`);
  if (text === null) return el("p", { class: "soft" }, "Its full text was redacted, or is lost.");
  if (!text) return el("p", { class: "soft" }, "For its full text: ", command);
  return el("details", { class: "trace" },
    el("summary", {}, "Traceback and output"), el("pre", { tabindex: 0 }, text),
    el("p", { class: "soft" }, "To save it: ", command));
}

function failure([id, time, outcome, commit, branch, message, violations, url, blob, isFirst]) {
  const trial = el("span", {}, "trial ", el("code", { title: id }, id.slice(0, 12)));
  return el("div", { class: "failure" },
    el("p", { class: "soft" },
      isFirst && [badge("first failure", "bad"), " "],
      violations.length > 0 ? badge("blocking") : !isFirst && badge(outcome), " ",
      dotted(time, branch, commit && `commit ${commit}`, trial, jobLink(url))),
    violations.length > 0 &&
      el("p", {}, `It violated ${violations.join(", ")}, which blocks whatever the outcome (${outcome}).`),
    message && el("pre", {}, message),
    fullText(blob));
}
