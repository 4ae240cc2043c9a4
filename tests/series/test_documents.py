"""Registries and schemes as users write them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.errors import InputError
from ledger.series.globs import GlobIndex, matcher
from ledger.series.registry import read_registry
from ledger.series.scheme import GENERAL, GSTACK, read_scheme
from tests.series.samples import REGISTRY
from tests.support import ROOT


def saved(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [REGISTRY, '{"touchfiles":\n {"é": ["a b/**"]}}\n'])
def test_a_registry_saved_on_windows_reads_the_same(text, encoding):
    windows = saved("windows", text.replace("\n", "\r\n"), encoding)
    assert read_registry(windows) == read_registry(saved("clean", text))


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("[cases.a]\nfile = []\ntrials = 0", ["cases.a.file: not a known", "cases.a.trials: exp"]),
        ("[cases.a]\nfiles = [1]", ["cases.a.files: expected a list of text"]),
        ("[cases.a", ["not valid TOML"]),
        ("", ["bad"]),
        ("<<<<<<< HEAD\n", ["merge conflict"]),
        ('{"cases": {"a": {"teir": null}}}', ["cases.a.teir: not a known"]),
        ('{"touchfiles": []}', ["touchfiles: expected names and values"]),
        ('{"judgeTouchfiles": 1, "kinds": 1}', ["files: expected names", "kinds: expected names"]),
        ('globals = ["a"]\nharness.manifest = "../x"', ["harness.manifest: expected a path"]),
    ],
)
def test_a_bad_registry_is_refused_with_every_cause(text, causes):
    with pytest.raises(InputError) as refused:
        read_registry(saved("bad", text))
    assert [cause for cause in causes if cause not in str(refused.value)] == []


def test_a_null_tier_does_not_block_and_an_absent_one_does():
    text = '{"blocking": null, "cases": {"a": {"tier": null}, "b": {}, "c": {"tier": "gate"}}}'
    registry = read_registry(saved("cases.json", text))
    assert [registry.blocks(case) for case in "abc"] == [False, True, True]


@given(st.sets(st.text("a/*", min_size=1, max_size=5), min_size=8), st.text("ab/", max_size=5))
def test_the_index_finds_what_trying_every_pattern_would(patterns, path):
    fitting = [pattern for pattern in patterns if matcher(pattern)(path)]
    assert sorted(GlobIndex(patterns).fitting(path)) == sorted(fitting)


@pytest.mark.parametrize("name", GENERAL + GSTACK)
def test_shipped_schemes_are_ordinary_files(name):
    assert read_scheme(str(ROOT / "ledger/series/schemes" / f"{name}.toml")) == read_scheme(name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('by = "file"', "by: expected 'files' or"),
        ('exlude = ["a"]', "exlude: not a known setting"),
        ('name = "owned"\nby = "name"', "is a shipped scheme"),
    ],
)
def test_a_bad_scheme_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_scheme(str(saved("mine.toml", text)))
