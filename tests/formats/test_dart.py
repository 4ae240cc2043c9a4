import pytest

from ledger.errors import InputError
from tests.formats.runner_samples import first_of, histories, json_lines, read_text


def start(number, name, suite=0, groups=(1,)):
    test = {"id": number, "name": name, "suiteID": suite, "groupIDs": groups}
    return {"type": "testStart", "test": test}


def done(number, result="success", **more):
    return {"type": "testDone", "testID": number, "result": result, **more}


def error(number, text="no"):
    return {"type": "error", "testID": number, "error": text}


def printed(number, text):
    return {"type": "print", "testID": number, "message": text}


def log(*events, success=False):
    suites = (
        {"type": "suite", "suite": {"id": number, "platform": name, "path": "/app/test/a.dart"}}
        for number, name in enumerate(("vm", "chrome"))
    )
    opening = {"protocolVersion": "0.1.1", "type": "start"}
    events = (opening, *suites, *events, {"type": "done", "success": success})
    return json_lines(*(event | {"time": 0} for event in events))


def test_outcomes_retries_and_platforms(tmp_path):
    text = log(
        *(start(1, "flaky"), error(1), printed(1, "Retry: flaky"), done(1)),
        *(start(2, "late"), done(2), error(2)),
        *(start(3, "late", suite=1), done(3, skipped=True)),
        *(start(4, None), done(4, "melted")),
        start(5, "widget"),
        printed(5, "══╡ EXCEPTION CAUGHT BY FLUTTER TEST FRAMEWORK ╞══\nno button"),
        *(error(5, "Test failed. See exception logs above.\n"), done(5, "error")),
    )
    trials = read_text(tmp_path, "dart-json", f'Resolving...\n{text}[{{"event":"x"}}]\n')
    assert histories(trials) == {
        "test/a.dart::flaky": "failed passed",
        "test/a.dart::late": "failed",
        "test/a.dart::late::[chrome]": "skipped",
        "test/a.dart::(unnamed)": "failed",
        "test/a.dart::widget": "failed",
    }
    assert first_of(trials, "test/a.dart::widget")["message"] == "no button"


@pytest.mark.parametrize(
    ("events", "success", "expected"),
    [
        ([start(1, "loading /app/a", groups=()), done(1, "error")], False, {"": "failed"}),
        ([start(1, "(setUpAll)"), done(1, hidden=True)], True, {}),
        ([start(1, "(setUpAll)"), done(1, hidden=True), error(1)], False, {"(setUpAll)": "failed"}),
        ([start(1, "a"), done(1)], False, {"a": "passed", "(run)": "failed"}),
        ([start(1, "a")], False, {"a": "failed"}),
        ([start(1, "a")], None, {"a": "ungradable"}),
    ],
)
def test_what_happens_outside_tests(tmp_path, events, success, expected):
    found = histories(read_text(tmp_path, "dart-json", log(*events, success=success)))
    assert {case.removeprefix("test/a.dart").lstrip(":"): found[case] for case in found} == expected


def test_a_cut_log_is_refused(tmp_path):
    lines = log(start(1, "a"), done(1)).splitlines(keepends=True)
    with pytest.raises(InputError, match="line 5: the run never ends"):
        read_text(tmp_path, "dart-json", "".join(lines[:-1]))
