from pathlib import Path

from tests.formats.eval_files import write_json
from tests.formats.test_inspect_ai import header, sample
from tests.stores import column


def log(name, steps, *ids, task_id="task-1"):
    """Without steps, it gives the trials that the first release made of any plan."""
    content = header(task_id=task_id) | {"samples": [sample(each) for each in ids]}
    content["plan"]["steps"] = steps
    return write_json(Path(f"{name}.json"), content)


def step(solver, defaults=(), **passed):
    return {"solver": solver, "params": dict(defaults) | passed, "params_passed": passed}


def plans(book):
    return column(book, "SELECT params['plan'] FROM trials ORDER BY run_id, case_id")


TERSE, POLITE = ([step("system_message", template=each)] for each in ("Be terse.", "Be polite."))


def test_prompts_and_arguments_make_a_subject_and_other_defaults_do_not(book):
    different = [TERSE, POLITE, [step("agent", tries=2)], [step("agent", {"prompt": "Try hard."})]]
    plain = [[step("generate")], [step("generate", {"tool_calls": "loop"}, cache=True)]]
    every = enumerate(different + plain)
    book.import_files([log(n, steps, 1, task_id=f"task-{n}") for n, steps in every])
    assert len(set(plans(book)[:4]) - {None}) == 4
    assert plans(book)[4:] == [None, None]


def test_a_retry_after_the_prompt_was_edited_adds_only_what_it_ran(book):
    logs = [log("broken", TERSE, 2), log("retry", POLITE, 1, 2)]
    assert book.import_files(logs).appended == 2
    assert book.import_files(logs[1]).appended == 0
    assert len(set(plans(book))) == 1


def test_samples_stored_without_a_plan_count_once_until_they_are_replaced(book, caplog):
    book.import_files(log("released", [], 1), fields={"run_id": "7"})
    twin, other = log("twin", TERSE, 1, 2), log("other", POLITE, 3, task_id="task-2")
    assert book.import_files([twin, other], fields={"run_id": "7"}).appended == 2
    assert [plan is None for plan in plans(book)] == [True, True, False]
    assert "--replace" in caplog.text
    book.import_files(twin, fields={"run_id": "7"}, replace=True)
    assert [plan is None for plan in plans(book)] == [False] * 3
    assert book.import_files("released.json", fields={"run_id": "7"}).appended == 0
