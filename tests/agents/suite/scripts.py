"""What scripted models do on the fixtures of `conftest.py`."""

import json
import shlex

from ledger.agents.harness.scripted import call, say
from tests.agents.conversations import in_each_conversation

PROSE = "All mended, in my own inimitable words."


def shell(command):
    return call("bash", command=command, description="Run it")


def answer(diagnosis, status, **more):
    said = json.dumps({"diagnosis": diagnosis, "status": status, **more})
    return shell(f"echo {shlex.quote(said)} > answer.json")


MEND = shell("echo 42 > value.txt")
VALIDATE = shell("validate")
CLAIM = answer("typo", "fixed")
DONE = say(PROSE)
SOLVE = [MEND, VALIDATE, CLAIM, DONE]
IDLE = [DONE]


def by_model(**turns):
    scripts = {name: in_each_conversation(each) for name, each in turns.items()}
    return lambda request: scripts[request["model"]](request)
