from tests.formats.runner_samples import histories, read_text

RETRIED = 'retried="true"'


def call(name, status, more="", argument=None):
    params = f"<params><param><value> {argument} </value></param></params>" if argument else ""
    return f'<test-method name="{name}" status="{status}" {more}>{params}</test-method>'


def report(*calls, failed=0):
    return (
        f'<testng-results failed="{failed}"><suite name="all"><test name="web"><class name="Cart">'
        f"{''.join(calls)}</class></test></suite></testng-results>"
    )


def histories_of(folder, *calls, **totals):
    found = histories(read_text(folder, "testng", report(*calls, **totals)))
    return {case.removeprefix("Cart::").removesuffix("::[web]"): found[case] for case in found}


def test_outcomes_retries_and_repeats(tmp_path):
    assert histories_of(
        tmp_path,
        *(call("flaky", "SKIP", RETRIED), call("flaky", "PASS")),
        *(call("quick", "PASS"), call("quick", "SKIP", RETRIED)),
        *(call("twice", "PASS"), call("twice", "SUCCESS_PERCENTAGE_FAILURE")),
        *(call("odd", "STARTED"), call("", "PASS")),
    ) == {
        "flaky": "failed passed",
        "quick": "failed passed",
        "twice": "passed, skipped",
        "odd": "failed",
        "(unnamed)": "passed",
    }


def test_arguments_are_named_without_their_hashes(tmp_path):
    assert histories_of(
        tmp_path,
        call("pay", "SKIP", RETRIED, "shop.Card@1a2b3c4d"),
        call("pay", "PASS", argument="shop.Card@77aa01"),
        call("pay", "FAIL", argument="shop.Card@5e6f7a8b"),
        call("mail", "PASS", argument="me@facade.test"),
        call("map", "PASS", argument="Cart$$Lambda/0x00007f01@5e6f7a8b"),
    ) == {
        "pay(shop.Card)": "failed passed",
        "pay(shop.Card)::[web] #2": "failed",
        "mail(me@facade.test)": "passed",
        "map(Cart)": "passed",
    }


def test_failures_outside_tests(tmp_path):
    config = 'is-config="true"'
    setups = (call("open", status, config, "pay") for status in ("PASS", "FAIL", "FAIL"))
    found = histories_of(tmp_path, *setups, call("close", "SKIP", config), call("pay", "SKIP"))
    assert found == {"open": "failed", "pay": "skipped"}
    flaky = call("pay", "SKIP", RETRIED), call("pay", "PASS")
    assert histories_of(tmp_path, *flaky, failed=1)["(run)"] == "failed"
