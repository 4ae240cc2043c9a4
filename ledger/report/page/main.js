// The address says what is shown and what is open, so that it can be shared, and Back works.
const panel = $("#panel");
const DETAILS = new Map([["case", caseDetail], ["decision", decisionDetail]]);
const LACKING = {
  case: "It may have been renamed, or lie outside the trials that this report was made of.",
  decision: "It may be older than those shown, newer than this report, retracted, or a request " +
    "for a rerun that was answered. In the store, ledger show prints any decision.",
};
let opener = null;
let opened = null;

function follow() {
  const asked = new URLSearchParams(location.hash.slice(1));
  // A link that names no view keeps the present one. An address that we wrote says all.
  const isOurs = history.state === "written";
  const namesView = [...VIEW_KEYS, "status"].some((key) => asked.has(key));
  if (asked.has("status")) asked.set("show", asked.get("status"));
  if (isOurs || namesView) restoreView(asked);
  opened = [...asked].find(([key]) => DETAILS.has(key));
  if (opened) {
    openPanel(...opened);
  } else {
    panel.close();
    const section = namesView ? "cases" : location.hash.slice(1);
    if (!isOurs && section) document.getElementById(section)?.scrollIntoView();
    if (asked.has("status")) $("#filter").focus({ preventScroll: true });
  }
  writeAddress();
}

function writeAddress() {
  const fragment = String(new URLSearchParams([...(opened ? [opened] : []), ...viewSettings()]));
  history.replaceState("written", "", location.href.split("#")[0] + (fragment && `#${fragment}`));
}

function openPanel(kind, name) {
  $("#detail").replaceChildren(...(DETAILS.get(kind)(name) ?? [
    el("p", { class: "eyebrow" }, kind),
    el("h2", { id: "panel-title" }, el("bdi", {}, name)),
    el("p", { class: "notice warn", role: "alert" },
      el("b", {}, `This page has no such ${kind}. `), LACKING[kind]),
  ]));
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
  $("#close").focus();
}

function closePanel() {
  opened = null;
  writeAddress();
  panel.close();
  opener?.focus({ preventScroll: true });
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  (panel.open ? panel.querySelector("input") : $("#search"))?.focus();
});
$("main").addEventListener("click", (event) => (opener = event.target.closest("a")));
panel.addEventListener("cancel", closePanel);
panel.addEventListener("mousedown", (event) => {
  if (event.clientX < panel.getBoundingClientRect().left) closePanel();
});
$("#close").addEventListener("click", closePanel);
$("#theme").addEventListener("click", switchTheme);
startCases(writeAddress);
follow();
