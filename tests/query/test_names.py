import pytest

from ledger.errors import InputError
from tests.stores import trial


def test_a_prompt_is_shown_compared_and_cited_by_name(book, cli):
    terse = book.add("prompt", name="terse", text="Answer.\nBe terse.\x1b[2J")
    book.add("prompt", name="face", text="Answer.\nSmile.")
    assert cli("show", "terse").out.endswith("\nAnswer.\nBe terse.\\x1b[2J\n")
    diff = cli("show", "terse", "--diff", "face").out.splitlines()
    assert diff[0] == f"--- terse ({terse[:12]})"
    assert diff[3:] == [" Answer.", "-Be terse.\\x1b[2J", "+Smile."]
    cli("append", "--case", "a", "--outcome", "passed", "--prompt", "terse")
    book.append(trial("b", prompt="face"))
    assert [row["prompt"] for row in book.rates(where={"prompt": "terse"})] == [terse]
    assert {row["name"] for row in book.rates(by="prompt")} == {"terse", "face"}
    assert (
        "name of a stored prompt"
        in cli("append", "--case", "a", "--outcome", "passed", "--prompt", "trese", code=2).err
    )


@pytest.mark.slow
def test_a_decision_outlives_a_name_that_comes_to_mean_two(book):
    first = book.add("prompt", name="terse", text="one")
    book.extend(trial(model=model, prompt="terse") for model in "ab")
    decision = book.compare("a", "b", where={"prompt": "terse"})
    assert book.get(decision.policy)["settings"]["where"] == {"prompt": [first]}
    second = book.add("prompt", name="terse", text="two")
    for attempt in (
        lambda: book.append(trial(prompt="terse")),
        lambda: book.rates(where={"prompt": "terse"}),
        lambda: book.get("terse"),
    ):
        with pytest.raises(InputError, match=f"could be {first[:12]} or {second[:12]}"):
            attempt()
    assert book.verify().ok


@pytest.mark.slow
def test_a_selection_names_its_candidates(book):
    ids = [book.add("prompt", name=name, text=name) for name in ("terse", "polite")]
    book.extend([trial(prompt="terse"), trial(prompt="polite")])
    policy = {"by": "prompt", "candidates": ["terse", "polite"], "exclude": {"polite": "too long"}}
    settings = book.get(book.select(policy).policy)["settings"]
    assert (settings["candidates"], settings["exclude"]) == (ids, {ids[1]: "too long"})
