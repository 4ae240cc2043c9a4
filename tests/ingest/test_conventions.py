"""What a file alone cannot settle: the warning, the option that it names, and the history."""

import json
import re
import shutil
from pathlib import Path

import pytest

from ledger import InputError, Ledger
from ledger.ingest.conventions import Conventions
from ledger.records.trial import OUTCOMES
from tests.formats.opening import write
from tests.stores import column
from tests.support import shared

FAILED, SKIPPED = "<failure/>", "<skipped/>"


def suite(*cases, name="s", minute=0, attributes=""):
    """A case is a name, or a name and its children."""
    pairs = [(each, "") if isinstance(each, str) else each for each in cases]
    body = "".join(f"<testcase classname='c' name='{a}'>{b}</testcase>" for a, b in pairs)
    stamp = f"2026-01-01T00:{minute:02}:00"
    return f'<testsuite name="{name}" timestamp="{stamp}" {attributes}>{body}</testsuite>'


def trx(framework, outcome):
    return (
        f'<TestRun id="{framework}"><UnitTestResult testName="a" testId="1" outcome="{outcome}"/>'
        f'<UnitTest id="1" storage="C:\\shop\\bin\\{framework}\\Shop.dll"/></TestRun>'
    )


def inspect_log(task_id, *samples, **spec):
    samples = [
        {"id": number, "uuid": uuid, "input": text, "scores": {"match": {"value": value}}}
        for number, (uuid, text, value) in enumerate(samples, 1)
    ]
    spec = {"task": "t", "task_id": task_id, "model": "m", **spec}
    return json.dumps({"eval": spec, "samples": samples})


def advised(warnings):
    """The options that the warnings name."""
    return sorted(set(re.findall(r"if so, import with (.*)", warnings)))


def counts(book):
    def one(query):
        return column(book, query)[0]

    found = {
        each: one(f"SELECT count(*) FROM trials WHERE outcome = '{each}'") for each in OUTCOMES
    }
    mixed = "SELECT 1 FROM series GROUP BY case_id HAVING sum(passed) > 0 AND sum(failed) > 0"
    return found | {
        "trials": sum(found.values()),
        "cases": one("SELECT count(DISTINCT case_id) FROM trials"),
        "retries": one("SELECT count(*) FROM trials WHERE retry > 0"),
        "mixed_cases": len(column(book, mixed)),
    }


SHUFFLED = {"dataset": {"shuffled": True, "sample_ids": [1]}}
SAMPLES = {
    "--strip duration": ([suite("a (12 ms)"), suite("a (9 ms)", minute=1)], ["c::a passed 0"] * 2),
    "--strip version": ([suite("Firefox 128.0 a")], ["c::Firefox a passed 0"]),
    "--strip hash": (
        [suite("a(Cart@4f3f5b24)", "a(Cart@15aeb7ab)", "b", "d", "e")],
        ["c::a(Cart) #2 passed 0", "c::a(Cart) passed 0", *(f"c::{x} passed 0" for x in "bde")],
    ),
    "--strip hook": ([suite("a", ('"after each" hook: tidy for "a"', FAILED))], ["c::a failed 0"]),
    "--strip subtest": (
        [suite(("test_a (n=1)", FAILED), ("test_a (n=2)", FAILED))],
        ["c::test_a failed 0"],
    ),
    "--name-by suite": (
        [suite("a", name="x"), suite(("a", FAILED), name="y")],
        ["x::c::a passed 0", "y::c::a failed 0"],
    ),
    "--name-by project": (
        [trx("net6.0", "Passed"), trx("net8.0", "Failed")],
        ["a::[shop net6.0] passed 0", "a::[shop net8.0] failed 0"],
    ),
    "--name-by file": (
        [
            "<testsuites>"
            + "".join(suite("a", attributes=f'file="{x}"') for x in "pq")
            + "</testsuites>"
        ],
        ["p::c::a passed 0", "q::c::a passed 0"],
    ),
    "--name-by report": (
        ["1..3\nok 1 a\nok 2 b\nok 3 c\n", "1..3\nok 1 a\nok 2 d\nok 3 e\n"],
        [f"{name} passed 0" for name in ("0::a", "0::b", "0::c", "1::a", "1::d", "1::e")],
    ),
    "--name-by input": (
        [inspect_log("x", ("u", "why?", "C"), **SHUFFLED)],
        ["t::why? passed 0"],
    ),
    "--pass-mark 50": ([inspect_log("x", ("u", "why?", 18))], ["t::1 failed 0"]),
    "--retries siblings": (
        [suite(("a", FAILED), "b", ("a", FAILED), "a")],
        ["c::a failed 0", "c::a failed 1", "c::a passed 2", "c::b passed 0"],
    ),
    "--retries skips": ([suite(("a", SKIPPED), "a")], ["c::a failed 0", "c::a passed 1"]),
    "--retries files": (
        [suite("a", minute=2), suite(("a", FAILED), minute=1), suite(("a", FAILED), "b")],
        ["c::a failed 0", "c::a failed 1", "c::a passed 2", "c::b passed 0"],
    ),
    "--merged junit": (
        [f"<testsuites>{suite('a')}{suite('b', name='t')}</testsuites>", suite("a")],
        ["c::a passed 0", "c::b passed 0"],
    ),
    "--merged inspect": (
        [inspect_log("all", ("u", "p", "C"), ("v", "q", "I")), inspect_log("x", ("u", "p", "C"))],
        ["t::1 passed 0", "t::2 failed 0"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES)
def test_the_option_that_the_warning_names_settles_it(cli, book, sample):
    files, expected = SAMPLES[sample]
    option = sample.split()[: 1 if sample.startswith(("--retries", "--merged")) else 2]
    for number, content in enumerate(files):
        write(Path(f"results/{number}.txt"), content)
    warnings = cli("import", "results", "--dry-run").err
    assert advised(warnings) == [" ".join(option).removesuffix(" 50")]
    assert advised(cli("import", "results", *option).err) == []
    query = "SELECT concat_ws(' ', case_id, outcome, retry) FROM trials"
    assert sorted(column(book, query)) == expected


@pytest.mark.parametrize(
    "files",
    [
        [suite("answers in 200ms", "b", "mails me@abc123.com")],
        [suite(("a", FAILED), "a", "a")],
        [suite(("a", FAILED)), suite("a", minute=1)],
        [suite("a", name="s-20260101"), suite("a", name="s-20260102", minute=1)],
        ["1..1\nok 1 a\n", "1..2\nok 1 a\nok 2 b\n"],
    ],
)
def test_rows_and_later_runs_are_neither_warned_of_nor_linked(cli, book, files):
    for number, content in enumerate(files):
        write(Path(f"results/{number}.txt"), content)
    assert advised(cli("import", "results", "--dry-run").err) == []
    done = book.import_files("results", retries=True, merged=True)
    assert done.appended == sum(each.count("<testcase") + each.count("ok ") for each in files)
    assert column(book, "SELECT max(retry) FROM trials") == [0]


def test_history_carries_on_under_the_options_in_the_settings(book, store):
    def run(minute):
        return write(Path(f"{minute}.xml"), suite(f"a in {minute}ms", minute=minute))

    book.import_files([run(1), run(2)])
    with (store / "ledger.toml").open("a") as settings:
        settings.write('[import]\nstrip = "duration"\nname_by = ["suite"]\n')
    book.import_files(run(3))
    book.import_files(run(4))
    assert [(row["case_id"], row["passed"]) for row in book.rates()] == [("s::c::a", 4)]


def test_replace_takes_a_merged_report_and_retries_back(book):
    first = suite(("a", FAILED), "b")
    for name, content in enumerate(
        [first, f"<testsuites>{first}</testsuites>", suite("a", minute=1)]
    ):
        write(Path(f"results/{name}.xml"), content)
    assert book.import_files("results").appended == 5
    assert book.import_files("results", merged=True, retries=True).appended == 0
    book.import_files("results", merged=True, retries=True, replace=True)
    assert column(book, "SELECT retry FROM trials ORDER BY retry") == [0, 0, 1]


def test_logs_that_came_together_stay_duplicates_under_a_naming_option(cli, book):
    for name in "xy":
        write(Path(f"logs/{name}.json"), inspect_log(name, (f"uuid-{name}", "why?", "C")))
    book.import_files("logs")
    assert "now reads differently" in cli("import", "logs", "--name-by", "input").err
    assert column(book, "SELECT case_id FROM trials") == ["t::1"] * 2
    book.import_files("logs", name_by=["input"], replace=True)
    assert book.import_files("logs").appended == 0
    assert column(book, "SELECT case_id FROM trials") == ["t::why?"] * 2


def test_a_pattern_keeps_its_groups():
    assert Conventions(strip=(r"(port) \d+", "tmp/")).stripped("tmp/a::port 80 #2") == "a::port"


def test_bad_settings_are_located(book, store):
    with pytest.raises(InputError, match=r"strip.*a regular expression, got '\('"):
        book.import_files("absent", strip=["("])
    with (store / "ledger.toml").open("a") as settings:
        settings.write("[import]\nretry = true\n")
    with pytest.raises(InputError, match=r"ledger.toml: \[import\] unknown key 'retry'"):
        book.import_files("absent")


@pytest.mark.slow
def test_misread_files_of_the_corpus(cli, store):
    folder = shared("corpus") / "more-faults"
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        options = advised(cli("import", folder / name, "--dry-run").err)
        assert expected.get("ambiguous") or not options, name
        cli("import", folder / name, *" ".join(options).split())
        with Ledger.open(store) as book:
            found = counts(book)
        assert found == {key: expected.get(key, value) for key, value in found.items()}, name
        shutil.rmtree(store)


@pytest.mark.slow
def test_clean_files_of_the_corpus_get_no_advice(cli):
    for folder in (shared("corpus") / each for each in ("files", "faults")):
        for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
            if "error" not in expected:
                assert advised(cli("import", folder / name, "--dry-run").err) == [], name
