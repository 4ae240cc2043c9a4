"""Each check holds one part of a harness's report against the witness, and yields its faults."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from ledger.agents.conform.scenarios import PROMPT, Reject
from ledger.agents.conform.witness import Execution, Witness
from ledger.agents.harness.chat import (
    RequestedCall,
    message_text,
    messages,
    tool_calls,
    tool_results,
)
from ledger.agents.harness.episode import Episode
from ledger.agents.harness.proxy import Exchange
from ledger.agents.harness.transcript import ToolCall
from ledger.errors import counted, shown

Check = Callable[[Episode, Witness], Iterator[str]]


def exercised(episode: Episode, seen: Witness) -> Iterator[str]:
    played, scripted = len(seen.exchanges("turn")), len(seen.scenario.actions)
    if played >= scripted:
        return
    if played:
        fault = f"the harness made {played} of the script's {scripted} requests"
    elif seen.harness_calls:
        fault = f"no request offered the tool {shown(seen.shell_tool)}"
    elif episode.exchanges:
        fault = f"the harness asked for {shown(episode.exchanges[0].path)}, not chat completions"
    else:
        fault = "the harness never called the model"
    yield f"{fault}; {_how_it_ended(episode)}"


def model_calls(episode: Episode, seen: Witness) -> Iterator[str]:
    saved = _tally(each for each in episode.exchanges if each.path.endswith("/chat/completions"))
    served = _tally(each.exchange for each in seen.harness_calls)
    if any(each.refused == "limit" for each in episode.exchanges):
        yield f"the harness was still calling the model after {served.total()} requests"
    elif saved != served:
        yield f"{(served - saved).total()} of the server's calls were not saved as it saw them"


def steps(episode: Episode, seen: Witness) -> Iterator[str]:
    reported, answered = len(episode.transcript.steps), len(seen.answered)
    if reported != answered:
        yield f"it reports {counted(reported, 'model call')}, but the server answered {answered}"
    elif not seen.exchanges("summary") and any(s.compaction for s in episode.transcript.steps):
        yield "it reports a compaction, but the server wrote no summary"


def tokens(episode: Episode, seen: Witness) -> Iterator[str]:
    reported = Counter((s.input_tokens, s.output_tokens) for s in episode.transcript.steps)
    replies = [each.exchange.reply for each in seen.answered]
    served = Counter((each.input_tokens, each.output_tokens) for each in replies)
    if reported != served:
        ours, theirs = _counts(served - reported), _counts(reported - served)
        yield f"where the server gave {ours}, it reports {theirs}"


def history(episode: Episode, seen: Witness) -> Iterator[str]:
    """Until a summary stands for them, each turn repeats the task and every call and result."""
    asked: list[RequestedCall] = []
    is_summarised = False
    for number, served in enumerate(seen.harness_calls, 1):
        if served.purpose == "summary":
            asked, is_summarised = [], True
        if served.purpose != "turn":
            continue
        request = served.exchange.request
        if not is_summarised and not any(PROMPT in message_text(m) for m in messages(request)):
            yield f"request {number} lacks the task"
        sent = [call for each in messages(request, "assistant") for call in tool_calls(each)]
        if is_summarised:
            sent = sent[max(len(sent) - len(asked), 0) :]
        if [(c.id, c.name, c.input) for c in sent] != [(c.id, c.name, c.input) for c in asked]:
            yield f"request {number} does not repeat the model's tool calls as it made them"
        results = tool_results(request)
        for execution in seen.executions:
            told = results.get(execution.call.id)
            if execution.call in asked and (told is None or execution.is_absent_from(told)):
                yield f"request {number} lacks the result of {execution.call.id}"
        asked += served.exchange.reply.tool_calls


def ending(episode: Episode, seen: Witness) -> Iterator[str]:
    said, last = episode.transcript, seen.scenario.actions[-1]
    if not isinstance(last, Reject):
        answer = [each.reply.text for each in seen.exchanges("turn")][-1]
        if said.ending != "completed":
            yield f"the model finished, but {_how_it_ended(episode)}"
        elif said.final_text.strip() != answer:
            yield f"it reports the answer {shown(said.final_text)}, not {shown(answer)}"
    elif said.ending != "error":
        yield f"the model refused with {last.status}, but {_how_it_ended(episode)}"
    elif said.http_status != last.status:
        yield f"the model refused with {last.status}, but it reports {said.http_status or 'none'}"
    elif seen.mark not in said.error:
        yield f"its error, {shown(said.error)}, lacks the model's message"


def retries(episode: Episode, seen: Witness) -> Iterator[str]:
    for first, second in pairwise(seen.exchanges("turn")):
        if first.status != 200 and first.request != second.request:
            yield f"after the {first.status} it sent a different request"


def reward(episode: Episode, seen: Witness) -> Iterator[str]:
    if seen.reward != seen.scenario.reward:
        yield f"the verifier gave {seen.reward}, where the script earns {seen.scenario.reward}"


def compaction(episode: Episode, seen: Witness) -> Iterator[str]:
    summaries = seen.exchanges("summary")
    if len(summaries) != 1:
        yield f"with the context full, it asked for {len(summaries)} summaries, not one"
        return
    summary = summaries[0].reply
    marked = [step for step in episode.transcript.steps if step.compaction]
    if [step.input_tokens for step in marked] != [summary.input_tokens]:
        yield "it does not mark the summary's call, and that alone, as a compaction"
    purposes = [each.purpose for each in seen.served]
    for later in seen.served[purposes.index("summary") :]:
        sent = map(message_text, messages(later.exchange.request))
        if later.purpose == "turn" and not any(summary.text in each for each in sent):
            yield "a later request lacks the summary"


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


CHECKS: dict[str, Check] = {
    check.__name__: check
    for check in (
        *(exercised, model_calls, steps, tokens, history, ending, retries, reward, compaction),
        *(tool_identity, tool_execution),
        *(tool_status, feedback),
    )
}


def _paired(episode: Episode, seen: Witness) -> Iterator[tuple[Execution, ToolCall | None]]:
    reported = {each.id: each for each in episode.transcript.tool_calls}
    return ((each, reported.get(each.call.id)) for each in seen.executions)


def _tally(exchanges: Iterable[Exchange]) -> Counter[object]:
    """The exchanges as a multiset, so that losing one of two identical retries shows."""
    return Counter((each.request_body, each.status, each.response_body) for each in exchanges)


def _how_it_ended(episode: Episode) -> str:
    said = episode.transcript
    return f"its run ended as {said.ending}" + (f" ({said.error[:200]})" if said.error else "")


def _counts(calls: Counter[tuple[int | None, int | None]]) -> str:
    """The first call's token counts, in words."""
    if not calls:
        return "no such call"
    (read, written), *_ = calls
    return "no counts" if read is None and written is None else f"{read} in and {written} out"
