"""Endings that may not be the agent's doing, and what the rejection policy makes of them."""

import errno
from typing import Literal

import attrs

from ledger.agents.harness.chat import ServerError, read_error
from ledger.agents.harness.episode import Episode
from ledger.agents.harness.proxy import Exchange
from ledger.agents.suite.blame import Blame, blame
from ledger.agents.suite.settings import Action, Rejection

# The request itself was unfit, as when the agent filled its context.
_GRADED = (400, 413, 422)
_PASSING = (408, 425, 429)
_FAILED_ENDINGS = ("error", "insufficient_system_resource")
_SIGKILL = 9  # Windows has no name for it
_KILLED = (-_SIGKILL, 128 + _SIGKILL)
_EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)


@attrs.define
class Fault(Exception):  # noqa: N818 (it is as often returned as raised)
    failure_class: str
    """`rejected`, `transport`, `worker`, `resource` or `cleanup`."""
    reason: str
    http_status: int | None = None
    blame: Blame | None = None

    def action(self, rejection: Rejection) -> Action | Literal["stop"]:
        """`grade` what it left; or record it as ungradable, and `fail`, `retry` or `stop`."""
        if self.failure_class == "cleanup":
            return "fail"
        status = self.http_status
        if chosen := rejection.statuses.get(str(status)):
            return chosen
        if self.blame == "setup":
            return "stop"
        if rejection.policy != "default":
            return rejection.policy
        if self.blame == "model" or status in _GRADED:
            return "grade"
        return "retry" if status is None or status in _PASSING or status >= 500 else "fail"


def fault_of(episode: Episode) -> Fault | None:
    """Read from the proxy's record: a harness may exit with 0 on an outage, or hang on one."""
    settled = [
        each
        for each in episode.exchanges
        if each.path.endswith("/completions") and not each.refused and not each.abandoned
    ]
    if settled and (fault := _of_exchange(settled[-1])):
        return fault
    code = episode.finished.exit_code
    if episode.finished.timed_out or code == 0:
        return None
    if code in _KILLED:
        return Fault("resource", "the harness was killed, as for want of memory")
    if episode.transcript.ending == "crashed" or not settled:
        return Fault("worker", f"the harness exited with {code}")
    return None


def machine_fault(error: Exception) -> Fault:
    """The reason names no path, since a record is for good."""
    if isinstance(error, OSError):
        failure_class = "resource" if error.errno in _EXHAUSTED else "worker"
        return Fault(failure_class, f"the machine failed: {error.strerror or 'a file error'}")
    return Fault("worker", "the sandbox or the harness could not be run")


def malformed_calls(episode: Episode) -> int:
    """How many tool calls the model's server could not parse, and so never passed on."""
    faults = filter(None, map(_of_exchange, episode.exchanges))
    return sum(fault.blame == "model" for fault in faults)


def _of_exchange(exchange: Exchange) -> Fault | None:
    status = None if exchange.status == 200 else exchange.status
    error = read_error(exchange.response_body)
    if status or error or exchange.reply.finish_reason in _FAILED_ENDINGS:
        error = error or ServerError()
        blamed = blame(status, error)
        if blamed == "model":  # The server's own words would quote the model's prose.
            reason = "it made a tool call that its server could not parse"
        else:
            answer = f"HTTP {status}" if status else "with an error"
            reason = f"the model answered {answer}: {error.message[:200]}".removesuffix(": ")
        return Fault("rejected", reason, status, blamed)
    if exchange.transport_error:
        return Fault("transport", f"the model could not be reached: {exchange.transport_error}")
    return Fault("transport", "the model's answer broke off") if exchange.cut else None
