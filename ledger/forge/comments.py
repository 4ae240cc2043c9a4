"""Keep one comment of our own on an issue or pull request."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ledger.errors import InputError
from ledger.forge.addresses import Thread, job_variable
from ledger.forge.client import Client, ForgeError, RateLimitError, suppress_status

MOST_BYTES = 65_536
"""GitHub refuses a comment of more characters. Counting bytes errs on the safe side."""
_ACTIONS_USER = -2
"""Whom Forgejo and Gitea name as the author of what a workflow's token writes."""

Comment = dict[str, Any]


class Posted(NamedTuple):
    action: str
    """`created`, `updated` or `unchanged`"""
    url: str


def keep_comment(client: Client, thread: Thread, marker: str, body: str) -> Posted:
    """Write `body`, which starts with `marker`, over our comment that does, or as a new one."""
    if not client.has_token:
        raise InputError(f"to comment, set a token in {' or '.join(client.token_variables)}")
    issues = f"{thread.repository.path}/issues"
    comments = f"{issues}/{thread.number}/comments"
    try:
        # Anyone can write the marker, and a maintainer's token may edit anyone's comment.
        is_own = _ownership(client)
        marked = (each for each in client.pages(comments) if _text(each).startswith(marker))
        if own := next(filter(is_own, marked), None):
            if _text(own) == body.strip():
                return Posted("unchanged", own["html_url"])
            with suppress_status(404):  # it was deleted a moment ago
                client.send("PATCH", f"{issues}/comments/{int(own['id'])}", {"body": body})
                return Posted("updated", own["html_url"])
        return Posted("created", client.send("POST", comments, {"body": body})["html_url"])
    except (LookupError, TypeError, AttributeError, ValueError):
        api = thread.repository.api_url
        raise ForgeError(f"{api} does not answer as GitHub or Forgejo does") from None


def _ownership(client: Client) -> Callable[[Comment], bool]:
    try:
        field, value = "id", client.get("/user")["id"]
    except ForgeError as error:
        if error.status != 403 or isinstance(error, RateLimitError):
            raise
        # The token of a workflow or an app is no user's, and may not ask who it is.
        if not client.repository.is_forgejo:
            field, value = "type", "Bot"
        elif job_variable("RUN_ID"):
            field, value = "id", _ACTIONS_USER
        else:
            raise ForgeError("the token needs the scope read:user, to know its comment") from None
    return lambda comment: (comment.get("user") or {}).get(field) == value


def _text(comment: Comment) -> str:
    return str(comment.get("body") or "").replace("\r\n", "\n").strip()
