"""Post a decision, or the digest of a triage, on an issue or pull request."""

import re
from typing import Any

from ledger.decisions.decision import Decision, find_decision
from ledger.decisions.retracted_text import shown_records
from ledger.errors import InputError, NotFoundError, shown
from ledger.forge.addresses import Thread, find_thread
from ledger.forge.client import Client
from ledger.forge.comments import MOST_BYTES, keep_comment
from ledger.forge.webhook import Webhook
from ledger.query import lookup
from ledger.query.failure_texts import TextReader
from ledger.query.reader import Reader
from ledger.query.retractions import retractions_of
from ledger.query.selection import Selection
from ledger.query.session import Session
from ledger.render.chat import news_message
from ledger.render.comment import comment
from ledger.render.description import Description
from ledger.render.digest import digest_markdown
from ledger.storage.blobs import Blobs
from ledger.triage.digest import Digest, triage
from ledger.triage.news import news

_MOST_ROWS = 20
# Two hyphens could end the HTML comment that holds the key.
_KEY = re.compile(r"(?!.*--)[\w .,:=/()+-]{1,100}").fullmatch
_LINK = re.compile(r"https?://[^\s<>\\`]{1,2000}").fullmatch


def publish(
    session: Session,
    blobs: Blobs,
    decision_id: str | None,
    *,
    to: str | None,
    key: str | None,
    link: str | None,
    api_url: str | None,
    dry_run: bool,
) -> dict[str, Any]:
    _check(key, link)
    thread = find_thread(to, api_url) if to or not dry_run else None
    decision = _to_publish(session, decision_id)
    cites = {each for finding in decision.findings for each in finding.cites}
    records = shown_records(session, {decision.policy, *cites})
    marker = f"<!-- evidence-ledger: {key or re.sub(r'[^a-z]', '', decision.rule)} -->"
    described = Description(decision, records, TextReader(session, blobs).of_trials(records))
    body = comment(described, opening=marker, link=link, most_bytes=MOST_BYTES)
    return {"decision": decision.id} | _post(thread, marker, body, dry_run)


def publish_digest(
    reader: Reader,
    selection: Selection,
    *,
    to: str | None,
    key: str | None,
    link: str | None,
    api_url: str | None,
    webhook: bool,
    dry_run: bool,
) -> dict[str, Any]:
    """Keep the digest in one comment, or send what is new to the webhook, or both."""
    _check(key, link)
    thread = find_thread(to, api_url) if to or not (dry_run or webhook) else None
    hook = Webhook() if webhook and not dry_run else None
    session, name = reader.recent_session(), key or "triage"
    digest = triage(session, reader.store.layout, selection)
    marker = f"<!-- evidence-ledger: {name} -->"
    done = _post(thread, marker, _digest_body(digest, marker, link), dry_run)
    if not webhook:
        return done
    items, notice = news(session, digest, name)
    message = news_message(digest, items, link or done["url"]) if items else None
    if hook and message:
        hook.send(message)
    if hook and notice:
        reader.store.append([notice])
    return done | {"new": len(items), "message": message}


def _digest_body(digest: Digest, marker: str, link: str | None) -> str:
    closing = f"\n[Full report](<{link}>)\n" if link else ""
    for rows in range(_MOST_ROWS, 0, -1):
        body = f"{marker}\n{digest_markdown(digest, rows)}{closing}"
        if len(body.encode()) <= MOST_BYTES:
            break
    return body


def _check(key: str | None, link: str | None) -> None:
    if key is not None and not _KEY(key):
        raise InputError(f"key: expected a short name such as gate-linux, got {shown(key)}")
    if link is not None and not _LINK(link):
        raise InputError(f"link: expected an http(s) URL, got {shown(link)}")


def _post(thread: Thread | None, marker: str, body: str, dry_run: bool) -> dict[str, Any]:
    action, url = "none", None
    if thread and not dry_run:
        with Client(thread.repository) as client:
            action, url = keep_comment(client, thread, marker, body)
    return {"to": str(thread) if thread else None, "action": action, "url": url, "body": body}


def _to_publish(session: Session, decision_id: str | None) -> Decision:
    if decision_id is None:
        decisions = lookup.of_kind(session, "decision")
        if not decisions:
            raise NotFoundError("the store has no decision; `ledger gate` makes one")
        decision_id = decisions[-1].id
    decision = find_decision(session, decision_id)
    if retractions := retractions_of(session, [decision.id]):
        reason = retractions[0].record["reason"]
        raise InputError(f"the decision {decision.id[:12]} was retracted: {reason}")
    return decision
