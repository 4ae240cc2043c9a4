"""How the readout of a registered experiment is shown."""

from collections.abc import Iterator, Mapping
from typing import Any

from ledger.decisions.decision import Decision
from ledger.decisions.display import Column, Display, Paragraph, Table
from ledger.decisions.rule import Finding
from ledger.records.spelling import dollars, words
from ledger.stats.wording import figure

_GROUP = Column("group", shrinks="end")


def display(decision: Decision) -> Display:
    figures = decision.figures
    readout = [_sides(figures), _edges(figures)] if figures["readout"] else []
    return Display(
        above=[*readout, Paragraph(list(_calibrations_and_budget(figures)))],
        digest=[Paragraph([_sentence(each) for each in decision.findings])],
        quiet=("met",),
    )


def _sides(figures: Mapping[str, Any]) -> Table:
    """A row for each group and arm, with the metrics side by side."""
    readings = {(each["group"], each["metric"]): each for each in figures["readout"]}
    metrics = list(dict.fromkeys(metric for _, metric in readings))
    numbers = [Column(title, right=True) for title in (*metrics, "ungradable", "cost")]
    rows = [
        [
            arm["group"] or "pooled",
            arm["arm"],
            *(figure(readings.get((arm["group"], name), {}).get(arm["arm"])) for name in metrics),
            f"{arm['ungradable']}/{arm['trials']}",
            dollars(arm["cost_usd"]),
        ]
        for arm in figures["arms"]
    ]
    return Table([_GROUP, Column("arm"), *numbers], rows)


def _edges(figures: Mapping[str, Any]) -> Table:
    """The challenger's edge, beside the one for which it was selected."""
    selected = {each["metric"]: figure(each["delta"], "+") for each in figures["selection"]}
    columns = [
        _GROUP,
        Column("metric"),
        Column("selection edge", right=True, hide_empty=True),
        *(Column(title, right=True) for title in ("fresh edge", "low", "high", "units")),
    ]
    rows = [
        [
            reading["group"] or "pooled",
            reading["metric"],
            selected.get(reading["metric"], "") if reading["group"] is None else "",
            *(figure(reading[name], "+") for name in ("delta", "low", "high")),
            str(reading["units"]),
        ]
        for reading in figures["readout"]
    ]
    return Table(columns, rows)


def _calibrations_and_budget(figures: Mapping[str, Any]) -> Iterator[str]:
    for each in figures["calibrations"]:
        score = f"{figures['metric']} {figure(each['value'])}"
        yield f"Calibration: {each['baseline']} has {score} on {each['split']}."
    shares = [
        f"{round(each['used'], 2):g} of {each['limit']:g} {each['name']}"
        for each in figures["budget"]
        if each["limit"] is not None
    ]
    if shares:
        yield f"Budget used: {', '.join(shares)}."


def _sentence(finding: Finding) -> str:
    about = f" ({finding.subject})" if finding.verdict == "invalid" else ""
    return f"{words(finding.verdict).capitalize()}{about}: {finding.reason}"
