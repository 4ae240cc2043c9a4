import re
from pathlib import Path

import pytest

from ledger import InputError
from ledger.ci.runners import check_template, rerun_command

NAME = """it's "$(x)" [a::b] {file} \\1"""


def filled(template, *case_ids):
    cases = [{"case_id": each} for each in case_ids]
    return rerun_command(["pytest"], cases, template, Path.cwd())


def test_a_word_is_repeated_for_each_case():
    ids = [f"cart::{NAME}", "tax (eu)::adds"]
    assert filled("run 'a b' {ids}", *ids, *ids) == ["run", "a b", *ids]
    assert filled("run --only={names}", *ids) == ["run", f"--only={NAME}", "--only=adds"]


def test_the_regex_matches_the_names_alone():
    _, pattern = filled("run {regex}", f"cart::{NAME}", "cart::-a.b #2")
    names = [NAME, "-a.b", "-axb", "b"]
    assert [name for name in names if re.search(pattern, name)] == [NAME, "-a.b"]


def test_the_file_has_an_id_on_each_line():
    *start, path = filled("""sh -c 'run "${1}"' sh {file}""", f"é::{NAME}", "-x")
    assert start == ["sh", "-c", 'run "${1}"', "sh"]
    assert Path(path).read_text(encoding="utf-8") == f"é::{NAME}\n-x\n"


def test_a_dash_is_harmless_inside_a_word():
    assert filled("run --only={names}", "a::-x") == ["run", "--only=-x"]


@pytest.mark.parametrize(
    ("template", "case_id"),
    [
        ("npm test -- {names}", "a::--watch"),
        ("run {ids}", "@options"),
        ("run {names}", "a::row #2"),
        ("run {names}", "a::"),
        ("run {ids}", "a\0b"),
        ("run {file}", "a\nb"),
    ],
)
def test_a_name_that_cannot_be_passed_runs_the_whole_command(template, case_id):
    assert filled(template, "a::b", case_id) is None


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("", "names no cases"),
        ("make test", "names no cases"),
        ("run '{names}", "no closing quotation"),
        ("run {name}", "did you mean 'names'"),
        ("run {ids}:{names}", "one placeholder in a word"),
        ("{ids}", "expected a program first"),
        ("ONLY={regex} run", "begin with `env`"),
        ("run {ids} > out", "no shell reads the template"),
        ("nice /bin/bash -ec 'run {names}'", "would read the names as code"),
    ],
)
def test_a_bad_template_is_refused(template, message):
    with pytest.raises(InputError, match=message):
        check_template(template)
