import pytest

from tests.formats.runner_samples import first_of, histories, read_text


def trials_of(folder, body, result="Failed"):
    return read_text(folder, "nunit", f'<test-run result="{result}">{body}</test-run>')


def case(name, result, more=""):
    return f'<test-case name="{name}" fullname="Shop.Cart.{name}" result="{result}" {more}/>'


def test_outcomes(tmp_path):
    results = ("Passed", "Warning", "Inconclusive", "Skipped", "Failed", "Crashed")
    body = "".join(case(result, result, 'duration="0,25"') for result in results)
    body += case("Stopped", "Failed", 'label="Cancelled"') + '<test-case result="Passed"/>'
    trials = trials_of(tmp_path, body)
    assert histories(trials) == {
        "Shop.Cart::Passed": "passed",
        "Shop.Cart::Warning": "passed",
        "Shop.Cart::Inconclusive": "skipped",
        "Shop.Cart::Skipped": "skipped",
        "Shop.Cart::Failed": "failed",
        "Shop.Cart::Crashed": "failed",
        "Shop.Cart::Stopped": "ungradable",
        "(unnamed)": "passed",
    }
    crashed = first_of(trials, "Shop.Cart::Crashed")
    assert (crashed["failure_class"], crashed["duration_s"]) == ("crashed", 0.25)


@pytest.mark.parametrize(
    ("suite", "inner", "failed"),
    [
        ('fullname="Shop.Cart" site="TearDown"', "Failed", ["Shop.Cart::a", "Shop.Cart"]),
        ('fullname="Shop.Cart" site="SetUp"', "Failed", ["Shop.Cart::a"]),
        ('fullname="Shop.Cart" site="SetUp"', "Skipped", ["Shop.Cart"]),
        (r'type="Assembly" name="C:\ci\7\Shop.dll" label="Invalid"', "Skipped", ["Shop.dll"]),
    ],
)
def test_a_suite_counts_for_its_own_failure(tmp_path, suite, inner, failed):
    why = "<failure><message>no disk</message></failure>"
    body = f'<test-suite result="Failed" {suite}>{why}{case("a", inner)}</test-suite>'
    trials = trials_of(tmp_path, body)
    assert {t["case_id"] for t in trials if t["outcome"] == "failed"} == set(failed)
    assert all(t["message"] == "no disk" for t in trials if "::" not in t["case_id"])


def test_a_failed_run_of_passing_cases(tmp_path):
    assert histories(trials_of(tmp_path, case("a", "Passed")))["(run)"] == "failed"
    assert len(trials_of(tmp_path, case("a", "Passed"), "Passed")) == 1


def test_ids_do_not_follow_the_finishing_order(tmp_path):
    body = case("a", "Failed", 'id="0-10"') + case("a", "Passed", 'id="0-9"')
    body += '<test-case name="a" fullname="Shop.Cart(2).a" classname="Shop.Cart" result="Passed"/>'
    assert histories(trials_of(tmp_path, body)) == {
        "Shop.Cart::a": "passed",
        "Shop.Cart::a #2": "failed",
        "Shop.Cart(2)::a": "passed",
    }
