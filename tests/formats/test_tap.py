from textwrap import dedent

import pytest

from ledger.errors import InputError
from tests.formats.runner_samples import histories, read_text


def read(folder, text):
    return read_text(folder, "tap", dedent(text))


def test_names_and_directives(tmp_path):
    text = r"""
        1..9
        ok 1 - boils
        not ok 2 boils
        ok 3
        ok
        ok 5 - later # SKIP no kettle
        not ok 6 - unfinished # todo
        ok 7 - issue \# SKIP and \\
        ok 8 - fixes #12 # time=1.5ms
        okay, not a test
        ok 9 - 2 cups
        """
    assert histories(read(tmp_path, text)) == {
        "boils": "passed",
        "boils #2": "failed",
        "(unnamed)": "passed",
        "(unnamed) #2": "passed",
        "later": "skipped",
        "unfinished": "skipped",
        "issue # SKIP and \\": "passed",
        "fixes #12": "passed",
        "2 cups": "passed",
    }


def test_yaml_gives_details_and_no_tests(tmp_path):
    text = """
        TAP version 14
        not ok 1 - boils
          ---
          duration_ms: 250
          error: |-
            too cold
            ...
            ok 2 - inside
          stack: deep
          ...
        1..1
        """
    assert read(tmp_path, text) == [
        {
            "case_id": "boils",
            "outcome": "failed",
            "duration_s": 0.25,
            "message": "too cold\n...\nok 2 - inside",
        }
    ]


def test_a_parent_counts_only_when_it_fails_alone(tmp_path):
    text = """
        # Subtest: kettle
                not ok 1 - fast
                1..1
            not ok 1 - boils
            ok 2 - pours
            1..2
        not ok 1 - kettle
            ok 1 - pours
            1..2
        not ok 2 - pot
            not ok 1 - pours
            1..1
        not ok 3 - jug # TODO
        1..3
        """
    assert histories(read(tmp_path, text)) == {
        "kettle::boils::fast": "failed",
        "kettle::pours": "passed",
        "pot::pours": "passed",
        "pot": "failed",
        "jug::pours": "skipped",
    }


def test_subtests_in_braces_follow_their_parent(tmp_path):
    text = "1..2\nok 1 - a # time=2ms {\n    ok 1 - b\n    1..1\n}\nok 2 - c\n"
    assert histories(read(tmp_path, text)) == {"a::b": "passed", "c": "passed"}


@pytest.mark.parametrize("opening", ["# Subtest: kettle", "ok 1 - kettle {"])
def test_a_bail_out_is_a_failed_trial(tmp_path, opening):
    trials = read(tmp_path, f"1..5\n{opening}\n    ok 1 - boils\nBail out! no power\n")
    assert histories(trials) == {"kettle::boils": "passed", "(bail out)": "failed"}
    assert trials[1]["message"] == "Bail out! no power"


def test_prove_names_each_script(tmp_path):
    text = """
        t/a.t ..
        1..1
        ok 1 - loads
        ok
        t/b.t ..
        not ok 1 - loads
        #   Failed test 'loads'
        1..1
        Result: FAIL
        """
    trials = read(tmp_path, text)
    assert histories(trials) == {"t/a.t::loads": "passed", "t/b.t::loads": "failed"}
    assert trials[1]["message"] == "Failed test 'loads'"


def test_a_banner_and_colour_change_nothing(tmp_path):
    text = "> shop@1.0.0 test\n\nTAP version 13\n\x1b[32mok\x1b[0m 1 - a\r\n1..1\r\n"
    assert histories(read(tmp_path, text)) == {"a": "passed"}


def test_a_script_that_skips_everything_has_no_trials(tmp_path):
    assert read(tmp_path, "1..0 # SKIP no network\n") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1..3\nok 1\n", "line 2: 1 test and a plan of 3"),
        ("1..1\nok 1\nok 2\n", "line 3: 2 tests and a plan of 1"),
        ("ok 1\nok 2\n", "line 2: 2 tests and no plan"),
    ],
)
def test_a_plan_that_is_not_met_is_an_error(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
