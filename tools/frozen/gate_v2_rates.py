"""Write `sequential` and `threshold` decisions: python -m tools.frozen.gate_v2_rates OUT

Replaying it reaches all that version 2 of the gate adds to these methods; `gate.py` has the rest.
The trials are synthetic. A frozen store is written once, by the commit that releases the rule's
version, and never again. Only the public API is used here.
"""

import shutil
import sys
from datetime import timedelta
from pathlib import Path

from ledger import Ledger
from tools.frozen.gate import FLAKY, STEADY, Scene, write

TIMEOUT = {"message": "Timeout after 30s"}


def merge(scene: Scene, clone: Ledger) -> None:
    shutil.copytree(Path(clone.path, "log"), Path(scene.ledger.path, "log"), dirs_exist_ok=True)


def legs(scene: Scene) -> None:
    """One leg is run again and another is not; a leg alone; a selection of the suite."""
    cases = {"shared": STEADY, "own": "PPPPFPPPPP"}
    scene.history(cases, branch="release/1", labels={"leg": "one"})
    scene.history({"shared": "P", "other": "P"}, branch="release/1", labels={"leg": "two"})
    scene.run("pull", {"shared": "F"}, part="one", labels={"leg": "one"})
    for attempt in (1, 2):
        scene.run("pull", {"shared": "P"}, part="two", labels={"leg": "two"}, attempt=attempt)
    scene.gate("pull", branches=["release/*"], partial=True)
    scene.gate("pull", branches=["release/*"], leg="two", method="threshold")
    scene.gate("pull", branches=["stable/*"], leg="two", require_history=False)


def likeness(scene: Scene) -> None:
    """Outages, and which failures an automatic entry shields."""
    sound = {f"sound-{number}": "FPFPFPPPPP" + "P" * 12 for number in range(9)}
    scene.history(sound | {"steady": "P" * 22, "down": "FFF"})
    scene.history({"mended": "P" * 20 + "F" * 6}, message="KeyError: 'price'")
    scene.history(dict.fromkeys(["like", "unlike", "mended"], FLAKY + "FPFPFP"), **TIMEOUT)
    for verdict in ("Too terse", "Off topic", "Rude", "No source"):
        scene.history({"prose": "PFP", "mute": "P"}, message=verdict)
    scene.history({"mute": FLAKY * 2})
    scene.run("pull", {"like": "F"}, message="Timeout after 31s")
    failing = ["unlike", "mended", "prose", "mute", "sound-0", "down"]
    scene.run("pull", dict.fromkeys(failing, "F"), message="KeyError: 'price'")
    scene.gate("pull")


def by_hand(scene: Scene) -> None:
    """An entry for a function, a release of one of its cases, an entry for no case, and lapses."""
    cases = ["add[1]", "add[2]", "add (slow)", "adder"]
    scene.history(dict.fromkeys(cases, STEADY))
    scene.quarantine("add", days=1)
    scene.quarantine("typo", days=1)
    scene.release("add[2]")
    scene.history({"well": "P" * 30, "drifts": "P" * 30 + "F" * 9 + "P"})
    scene.quarantine("well", days=1)
    scene.run("pull", dict.fromkeys(cases, "F") | {"well": "P", "drifts": "P", "retried": "f"})
    scene.gate("pull", fail_on=["lapsed"])
    scene.wait(days=1)


def side_by_side(scene: Scene) -> None:
    """Two jobs gate at once, and only one sees the flake."""
    scene.history({"flaky": "P"})
    with Ledger.open(shutil.copytree(scene.ledger.path, "beside")) as clone:
        scene.history({"flaky": FLAKY * 2, "released": FLAKY * 2})
        scene.gate(None)
        Scene(clone, scene.clock, scene.name).gate(None)
        merge(scene, clone)
    scene.release("released")
    scene.run("pull", {"flaky": "F", "released": "P"})
    scene.gate("pull")


def clocks(scene: Scene) -> None:
    """Clocks that are ahead, with and without a batch before them, and a back-fill."""
    scene.history({"a": STEADY})
    with Ledger.open("adrift", create=True) as clone:
        scene.clock.shift(timedelta(days=2))
        Scene(clone, scene.clock, scene.name).run("adrift", {"a": "P"}, branch="main")
        with Ledger.open(scene.ledger.path) as ahead:
            Scene(ahead, scene.clock, scene.name).run("ahead", {"a": "P"}, branch="main")
        scene.clock.shift(timedelta(days=-2))
        scene.history({"a": "F"})
        merge(scene, clone)
    for number, letter in (("7", "F"), ("8", "F"), ("9", "F"), ("1", "P")):
        scene.run(None, {"a": letter}, run_id=number, branch="main", labels={"ci": "github"})
    scene.gate(None)


def conflicts(scene: Scene) -> None:
    """A run on main has two results for one trial: first it is judged, and then a later run."""
    scene.history({"a": STEADY, "b": STEADY})
    scene.run("disputed", {"a": "P", "b": "P"}, branch="main", part="job")
    with Ledger.open("disputing", create=True) as clone:
        rival = Scene(clone, scene.clock, scene.name)
        wrong = rival.run("disputed", {"b": "F"}, branch="main", part="job")
        merge(scene, clone)
    scene.gate("disputed")
    scene.run("pull", {"a": "P", "b": "P"})
    scene.gate("pull", name="")
    scene.ledger.retract(*wrong, reason="The wrong report was imported")


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve(), [legs, likeness, side_by_side, by_hand, conflicts, clocks])
