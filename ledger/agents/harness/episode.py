"""One run of a harness on one prompt."""

import attrs

from ledger.agents.harness.adapter import Adapter
from ledger.agents.harness.chat import json_object
from ledger.agents.harness.proxy import Exchange, Model, recording
from ledger.agents.harness.sandbox import Sandbox
from ledger.agents.harness.transcript import Transcript
from ledger.process.command import Finished

_MOST_OUTPUT_BYTES = 64 * 2**20


@attrs.frozen(kw_only=True)
class Episode:
    transcript: Transcript
    exchanges: list[Exchange]
    finished: Finished
    stdout: bytes
    stderr: bytes


def run_episode(
    harness: Adapter,
    box: Sandbox,
    prompt: str,
    model: Model,
    *,
    timeout_s: float,
    max_requests: int | None = None,
) -> Episode:
    """Raises as `run_process` does, if the harness cannot be started or is lost."""
    stdout, stderr = _Capture(), _Capture()
    with box.port() as (listener, port), recording(listener, model, max_requests) as exchanges:
        proxied = attrs.evolve(model, endpoint=f"http://127.0.0.1:{port}/v1", api_key=None)
        argv, env = harness.prepare(box, prompt, proxied)
        finished = box.run(
            argv, env=env, timeout_s=timeout_s, on_stdout=stdout.add, on_stderr=stderr.add
        )
    lines = stdout.removeprefix(b"\xef\xbb\xbf").splitlines()
    events = [json_object(line.decode(errors="replace")) for line in lines if line.strip()]
    transcript = harness.read(filter(None, events))
    transcript.unreadable_lines += events.count({})
    is_clean = finished.exit_code in ((0, 1) if transcript.recovered_from else (0,))
    if finished.timed_out:
        transcript.ending = "timed_out"
    elif transcript.ending == "completed" and not is_clean:
        transcript.ending = "crashed"
    if transcript.ending == "crashed" and not transcript.error:
        last_words = stderr[-1000:].decode(errors="replace").strip().rpartition("\n")[2]
        transcript.error = f"exit status {finished.exit_code}: {last_words}".removesuffix(": ")
    return Episode(
        transcript=transcript,
        exchanges=exchanges,
        finished=finished,
        stdout=bytes(stdout),
        stderr=bytes(stderr),
    )


class _Capture(bytearray):
    def add(self, data: bytes) -> None:
        self.extend(data[: _MOST_OUTPUT_BYTES - len(self)])
