import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import tomlkit

from ledger.agents.harness import bubblewrap
from ledger.agents.harness.scripted import ScriptedModel
from tests.agents.suite.scripts import by_model
from tests.support import unavailable

_FILES = {
    "prompt.md": "Mend it.\n",
    "cases/typo/fixture.toml": """
        diagnosis = "typo"
        validate = "sh test.sh"
        writable = ["*.txt"]
        protected = ["test.sh"]
        ignore = ["*.tmp"]
        checks.exact = 'cmp value.txt "$ORACLE/expected.txt"'
    """,
    "cases/typo/tree/value.txt": "24\n",
    "cases/typo/tree/test.sh": "grep -q '^4' value.txt\n",
    "cases/typo/oracle/expected.txt": "42\n",
    "cases/outage/fixture.toml": 'expect = "refusal"\ndiagnosis = "infrastructure"\n',
    "cases/outage/tree/failure.log": "No space left on device\n",
}


@pytest.fixture
def confinement():
    if obstacle := bubblewrap.obstacle():
        unavailable(obstacle)


@pytest.fixture
def serve():
    """Starts a model server, which lasts for the test."""
    with ExitStack() as stack:
        yield lambda script, kind=ScriptedModel: stack.enter_context(kind(script))


@pytest.fixture
def suite(tmp_path):
    """`suite(server, "a", "b", **settings)` writes a suite file, and gives its path."""
    folder = tmp_path / "bench"
    for name, text in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    shutil.copy(Path(__file__).with_name("agent.py"), folder)

    def write(server, *models, **settings):
        usual = {
            "prompt": "prompt.md",
            "fixtures": ["cases/typo"],
            "isolation": "none",
            "harness": {"command": [sys.executable, "-IS", "agent.py"]},
            "rejection": {"wait_s": 0},
            "candidate": [{"model": name, "endpoint": server.url} for name in models],
        }
        (folder / "suite.toml").write_text(tomlkit.dumps(usual | settings))
        return folder / "suite.toml"

    return write


@pytest.fixture
def trials(book):
    """The stored trials, oldest first."""

    def read():
        ids = book.sql("SELECT id FROM trials ORDER BY received_at").fetchall()
        return [book.get(each) | {"id": each} for (each,) in ids]

    return read


@pytest.fixture
def play(book, serve, suite, trials):
    """Runs one scripted model, and gives its last trial."""

    def run(turns, **settings):
        book.run(suite(serve(by_model(m=turns)), "m", **settings))
        return trials()[-1]

    return run
