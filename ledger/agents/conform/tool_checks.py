"""The checks of tool calls: the model's request, the command's own file, and the next request."""

from collections.abc import Iterator

from ledger.agents.conform.witness import Execution, Witness
from ledger.agents.harness.chat import tool_results
from ledger.agents.harness.episode import Episode
from ledger.agents.harness.transcript import ToolCall
from ledger.errors import counted, shown


def tool_identity(episode: Episode, seen: Witness) -> Iterator[str]:
    reported, asked = episode.transcript.tool_calls, [each.call for each in seen.executions]
    if len(reported) != len(asked):
        yield f"it reports {counted(len(reported), 'tool call')}, but the model made {len(asked)}"
    for theirs, ours in zip(reported, asked, strict=False):
        for part in ("id", "name", "input"):
            if (said := getattr(theirs, part)) != getattr(ours, part):
                yield f"it reports {ours.id} with the {part} {shown(said)}"


def tool_execution(episode: Episode, seen: Witness) -> Iterator[str]:
    for execution in seen.executions:
        if len(execution.tokens) != 1:
            yield f"{execution.call.id} ran {len(execution.tokens)} times, not once"


def tool_status(episode: Episode, seen: Witness) -> Iterator[str]:
    for execution, reported in _paired(episode, seen):
        code, status = execution.exit_code, "failed" if execution.exit_code else "completed"
        if reported is None:
            yield f"it does not report {execution.call.id}"
        elif reported.status != status:
            yield f"{reported.id} exited with {code}, but it reports it as {reported.status}"
        elif reported.exit_code not in (None, code):
            yield f"{reported.id} exited with {code}, but it reports {reported.exit_code}"


def feedback(episode: Episode, seen: Witness) -> Iterator[str]:
    requests = [tool_results(each.request) for each in seen.exchanges("turn", "summary")]
    for execution, reported in _paired(episode, seen):
        call_id = execution.call.id
        told = next((results[call_id] for results in requests if call_id in results), None)
        if told is None or execution.is_absent_from(told):
            yield f"the output of {call_id} never reached the model"
        elif reported is None:
            yield f"it does not report {call_id}"
        elif reported.output.strip() != told.strip():
            yield f"the model was told {shown(told)}, but it reports {shown(reported.output)}"


def _paired(episode: Episode, seen: Witness) -> Iterator[tuple[Execution, ToolCall | None]]:
    reported = {each.id: each for each in episode.transcript.tool_calls}
    return ((each, reported.get(each.call.id)) for each in seen.executions)
