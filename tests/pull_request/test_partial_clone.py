import hashlib
import shutil

import pytest

from tests.commands import git
from tests.stores import trial

pytestmark = pytest.mark.slow


def pinned(*texts):
    rows = (f"{hashlib.sha256(text.encode()).hexdigest()}  src/app.py\n" for text in texts)
    return f"# Shop\n\n```\n{''.join(rows)}```\n"


@pytest.fixture
def clone(pr, tmp_path, monkeypatch):
    """It lacks the base's policy, its packed-away segments, and a file that a stale pin fits."""
    pr.merge({"gate.toml": 'rule = "gate"\nmin_trials = 5\n', "src/app.py": "2\n"})
    with pr.book() as book:
        book.append(trial("cart"))
        book.gate({"min_trials": 4})
        book.pack()
    changed = {"gate.toml": 'rule = "gate"\nmin_trials = 4\n', "src/app.py": "3\n"}
    pr.commit(changed | {"README.md": pinned("3\n"), "OLD.md": pinned("1\n")})
    pr.git("config", "uploadpack.allowFilter", "true")
    folder = tmp_path.parent / f"{tmp_path.name}-partial"
    git(tmp_path, "clone", "--quiet", "--filter=blob:none", pr.root.as_uri(), folder)
    git(folder, "branch", "main", "origin/main")
    return folder


def statuses(found):
    return {check["name"]: check["status"] for check in found["checks"]}


def test_a_partial_clone_is_reviewed_as_a_whole_one(pr, clone, monkeypatch):
    whole = pr.review()
    monkeypatch.chdir(clone)
    assert statuses(pr.review()) == statuses(whole)


def test_one_that_cannot_fetch_says_so(pr, clone, monkeypatch):
    shutil.rmtree(pr.root / ".git")
    monkeypatch.chdir(clone)
    ran = pr.run(code=None)
    assert ran.code
    assert "partial clone" in ran.out + ran.err
