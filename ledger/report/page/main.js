// The address says what is open, so a case or a decision can be linked to, and Back works.
const panel = $("#panel");
const DETAILS = new Map([["case", caseDetail], ["decision", decisionDetail]]);
let opener = null;

function follow() {
  const [[kind, value] = []] = new URLSearchParams(location.hash.slice(1));
  const detail = DETAILS.get(kind)?.(value);
  if (detail) {
    $("#detail").replaceChildren(...detail);
    if (!panel.open) panel.showModal();
    panel.scrollTop = 0;
    $("#close").focus();
    return;
  }
  panel.close();
  if (kind === "status") {
    $("#search").value = "";
    $("#filter").value = value;
    filterCases();
    $("#cases").scrollIntoView();
    $("#filter").focus({ preventScroll: true });
    forgetAddress();
  }
}

// So that the same link can be followed again.
function forgetAddress() {
  history.replaceState(null, "", location.href.split("#")[0]);
}

function closePanel() {
  forgetAddress();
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
startCases();
follow();
