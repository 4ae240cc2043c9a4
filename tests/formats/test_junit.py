import json
from collections import defaultdict

import pytest

from ledger.errors import InputError
from ledger.sources import source
from tests.formats.opening import sources, trials_at, trials_in, values, write
from tests.formats.reading import outcomes, read_source
from tests.processes import run_pytest
from tests.support import shared

GO = '<properties><property name="go.version" value="go1"/></properties>'


def suite(*cases, name="s", more=""):
    return f'<testsuite name="{name}" {more}>{"".join(cases)}</testsuite>'


def case(name="n", body="", more=""):
    return f'<testcase classname="c" name="{name}" {more}>{body}</testcase>'


def suites(*parts):
    return f"<testsuites>{''.join(parts)}</testsuites>"


@pytest.mark.parametrize("folder", ["files", "faults"])
def test_reference_files_give_their_counts(tmp_path, folder):
    listing = json.loads(shared(f"corpus/{folder}/expected.json").read_text("utf-8"))
    listing = {name: it for name, it in listing.items() if it.get("format") in ("junit", "trx")}
    assert listing
    for name, expected in listing.items():
        (found,) = sources(tmp_path, shared(f"corpus/{folder}/{name}"))
        counts = outcomes(read_source(found, expected["format"]))
        for outcome in ("passed", "failed", "skipped", "ungradable"):
            assert counts[outcome] == expected[outcome], name


def test_the_fields_of_a_case(tmp_path):
    failure = '<failure type="Boom">\n  it broke\n</failure><system-out>noise</system-out>'
    cases = suite(case(body=failure, more='time="2" file="a.py"'))
    text = f'<testsuites uuid="u" timestamp="2026-03-01T12:00:00">{cases}</testsuites>'
    assert trials_in(tmp_path, text) == [
        {
            "case_id": "c::n",
            "outcome": "failed",
            "run_id": "u",
            "started_at": "2026-03-01T12:00:00Z",
            "duration_s": 2,
            "failure_class": "Boom",
            "message": "it broke",
            "labels": {"file": "a.py"},
        }
    ]


def test_status_attributes_and_placeholder_times(tmp_path):
    cases = case("a", more='status="disabled"'), case("b", more='status="fail"'), case("c")
    trials = trials_in(tmp_path, suite(*cases, more='timestamp="0001-01-01T00:00:00Z"'))
    assert values(trials, "outcome") == ["skipped", "failed", "passed"]
    assert values(trials, "started_at") == [None] * 3


@pytest.mark.parametrize(
    ("time", "total", "seconds"),
    [
        ("0,25", "", 0.25),
        ("2,405.25", "", 2405.25),
        ("1,234", "", 1.234),
        ("1,234", "1,234.5", 1234),
        ("NaN", "", None),
        ("-1", "", None),
    ],
)
def test_durations(tmp_path, time, total, seconds):
    trials = trials_in(tmp_path, suite(case(more=f'time="{time}"'), more=f'time="{total}"'))
    assert values(trials, "duration_s") == [seconds]


def test_the_innermost_suite_stands_in_for_a_class(tmp_path):
    text = suite(suite('<testcase name="n"/><testcase name="in"/>', name="in"), name="out")
    assert values(trials_in(tmp_path, text), "case_id") == ["in::n", "in"]


def test_ids_do_not_depend_on_the_order_of_suites(tmp_path):
    one, two = suite(case(), case("only"), name="one"), suite(case(), case(), name="two")
    for text in (suites(one, two), suites(two, one)):
        ids = set(values(trials_in(tmp_path, text), "case_id"))
        assert ids == {"one::c::n", "c::only", "two::c::n", "two::c::n #2"}


def test_reruns_inside_an_element_come_in_the_order_they_ran(tmp_path):
    trace = "<flakyError><stackTrace>second</stackTrace><system-out>x</system-out></flakyError>"
    flaky = case("a", f'<flakyFailure message="first" time="3"/>{trace}', 'time="1"')
    broken = case("b", '<failure message="first"/><rerunFailure message="second"/>')
    trials = trials_in(tmp_path, suite(flaky, broken))
    assert values(trials, "retry", "outcome", "message", "duration_s") == [
        (0, "failed", "first", 3),
        (1, "failed", "second", None),
        (2, "passed", None, 1),
        (0, "failed", "first", None),
        (1, "failed", "second", None),
    ]


def test_gotestsum_reruns_are_retries_and_counts_are_repetitions(tmp_path):
    text = suite(GO, case("a", '<failure message="Failed">why</failure>'), *map(case, "abb"))
    assert values(trials_in(tmp_path, text), "case_id", "retry", "repetition", "message") == [
        ("c::a", 0, None, "why"),
        ("c::a", 1, None, None),
        ("c::b", None, None, None),
        ("c::b", None, 2, None),
    ]


def test_merged_pytest_runs_are_repetitions(tmp_path):
    text = suites(suite(case(), name="pytest"), suite(case(), case(), name="pytest"))
    assert values(trials_in(tmp_path, text), "case_id", "outcome", "repetition", "retry") == [
        ("c::n", "passed", None, None),
        ("c::n", "failed", 2, 0),
        ("c::n", "passed", 2, 1),
    ]


REAL_SUITE = """
import pytest
calls = []

@pytest.fixture
def bad_teardown():
    yield
    raise RuntimeError

def test_flaky():
    calls.append(1)
    assert len(calls) > 1

def test_fails_twice_over(bad_teardown): raise KeyError("k")
def test_only_teardown_fails(bad_teardown): pass
def test_passes(): pass
def test_skips(): pytest.skip()
"""


@pytest.mark.parametrize(
    ("flags", "flaky", "attempts"),
    [("", ["failed"], 1), ("--reruns 2 -n 2 -o junit_suite_name=x", ["failed", "passed"], 3)],
)
@pytest.mark.slow
def test_a_real_pytest_run(tmp_path, flags, flaky, attempts):
    write(tmp_path / "test_a.py", REAL_SUITE)
    write(tmp_path / "test_broken.py", "import absent_module")
    run_pytest("--continue-on-collection-errors", "--junitxml=out.xml", *flags.split())
    seen = defaultdict(list)
    for trial in trials_at(tmp_path, tmp_path / "out.xml"):
        assert trial.get("retry", 0) == len(seen[trial["case_id"]])
        seen[trial["case_id"]].append(trial["outcome"])
    assert seen == {
        "test_broken": ["failed"],
        "test_a::test_flaky": flaky,
        "test_a::test_fails_twice_over": ["failed"] * attempts,
        "test_a::test_only_teardown_fails": ["failed"] * attempts,
        "test_a::test_passes": ["passed"],
        "test_a::test_skips": ["skipped"],
    }


@pytest.mark.parametrize("size", [*range(1, 12), 2**20])
def test_forbidden_characters_are_tolerated_wherever_chunks_end(tmp_path, monkeypatch, size):
    monkeypatch.setattr(source, "_CHUNK_BYTES", size)
    message = "\x1b[31mred&#27;[0m&#x1B;[1m \x01&#0;&#55357;&#56832;&#233;\uffff&amp;#27;"
    text = '\n <?xml version="1.0"?>' + suite(case(body=f'<failure message="{message}"/>'))
    assert values(trials_in(tmp_path, text), "message") == ["red ␁␀😀é\ufffd&#27;"]


@pytest.mark.parametrize("size", range(70_000, 70_009))
def test_long_output_is_not_cut_inside_a_reference(tmp_path, monkeypatch, size):
    monkeypatch.setattr(source, "_CHUNK_BYTES", size)
    text = suite(case(body=f"<system-out>{'&#27;[0m&#0;' * 15_000}</system-out>"))
    assert values(trials_in(tmp_path, text), "outcome") == ["passed"]


def test_namespaces_are_ignored(tmp_path):
    text = '<j:testsuite xmlns:j="x"><j:testcase name="n"><j:skipped/></j:testcase></j:testsuite>'
    assert values(trials_in(tmp_path, text), "case_id", "outcome") == [("n", "skipped")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY a "b">]><testsuite/>', "line 1: XML entity"),
        ("<testsuite>" * 500, "line 1: elements are nested over the limit"),
        ('\n\n<?xml version="1.0"?><testsuite>\n<testcase name="a', "line 4: .*cut short"),
        ("<testsuite/>\n<testsuite/>", "line 2: more follows"),
        (suite("\n", case(more='time="soon"')), "line 2: time: expected a number"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_xml_is_located(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"results: {cause}"):
        trials_in(tmp_path, text)
