from pathlib import Path

import pytest

from ledger.triage.codeowners import CodeOwners
from tests.commands import git
from tests.runners.projects import write
from tests.triage.histories import runs_of

GITHUB = r"""
* @all
*.js @web # not @this
/tests/* @qa qa@example.invalid
cart/ @shop/cart
/tests/cart/free
/my\ files/ @spaced
/app/[id]/ @routes
"""
GITLAB = """
* @all
api/test_a.py @anywhere
[Tests][2] @qa
tests/
!tests/vendored/
^[Docs] @writers
*.md
[TESTS]
/tests/pay/ @@maintainer
"""


@pytest.mark.parametrize(
    ("text", "path", "owners"),
    [
        (GITHUB, "src/a.js", "@web"),
        (GITHUB, "tests/test_a.py", "@qa qa@example.invalid"),
        (GITHUB, "tests/deep/test_a.py", "@all"),
        (GITHUB, "tests/cart/a.js", "@shop/cart"),
        (GITHUB, "tests/cart/free/a.js", ""),
        (GITHUB, "my files/a", "@spaced"),
        (GITHUB, "app/[id]/a.js", "@routes"),
        (GITLAB, "src/api/test_a.py", "@anywhere"),
        (GITLAB, "tests/a.md", "@all @qa @writers"),
        (GITLAB, "tests/pay/a.py", "@all @@maintainer"),
        (GITLAB, "tests/vendored/a.py", "@all"),
    ],
)
def test_rules(text, path, owners):
    assert CodeOwners(text, "CODEOWNERS", is_gitlab=False).of(path) == owners.split()


def test_a_bad_pattern_is_named_and_the_rest_holds(caplog):
    assert CodeOwners("* @a\nb[ @b", "CODEOWNERS", is_gitlab=True).of("b") == ["@a"]
    assert "CODEOWNERS, line 2" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_without_a_repository_the_id_spells_the_file(book, encoding):
    Path("CODEOWNERS").write_bytes("/tests/cart/*.py @cart\r\n".encode(encoding))
    book.extend(runs_of("tests.cart.test_pay.TestCard::test_a", "FFF"))
    assert book.triage()["broken"][0]["owners"] == ["@cart"]


def test_a_cases_file_comes_from_its_id_its_labels_or_the_registry(book, tmp_path):
    files = {
        "py/tests/test_a.py": "",
        "web/src/a.test.js": "",
        "go/cart/a_test.go": "func TestOther(t *testing.T) {}",
        "go/cart/b_test.go": "func TestBoils(t *testing.T) {}",
        "evals/tone.yaml": "",
        "cases.toml": "cases.tone.files = ['evals/**']",
        ".github/CODEOWNERS": "/py/ @py\n/web/ @web\nb_test.go @go\n/evals/ @evals",
    }
    git(write(tmp_path, files), "init")
    git(tmp_path, "add", *files)
    with (book.path / "ledger.toml").open("a") as settings:
        settings.write("\n[series]\nregistry = 'cases.toml'\n")
    expected = {
        "tests.test_a.TestB::test_c": ["@py"],
        "example.invalid/go/cart::TestBoils/dry": ["@go"],
        "tone": ["@evals"],
        "unknown": [],
    }
    book.extend(each for case in expected for each in runs_of(case, "FFF"))
    book.extend(runs_of("adds::adds", "FFF", labels={"file": "src/a.test.js"}))
    found = {row["case_id"]: row["owners"] for row in book.triage()["broken"]}
    assert found == expected | {"adds::adds": ["@web"]}
