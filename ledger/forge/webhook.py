"""Send a message to a Slack-style incoming webhook. Its URL is a secret, and is never shown."""

import logging
import os

import httpx

from ledger.errors import InputError
from ledger.forge.addresses import is_loopback
from ledger.forge.client import ForgeError

VARIABLE = "LEDGER_WEBHOOK_URL"
_NOTHING_ACTS = {"parse": "none", "link_names": False, "unfurl_links": False, "unfurl_media": False}


class Webhook:
    def __init__(self) -> None:
        if not (address := os.environ.get(VARIABLE, "").strip()):
            raise InputError(f"to send to a webhook, set its URL in {VARIABLE}")
        try:
            self._url = url = httpx.URL(address)
            host = url.host
        except (httpx.InvalidURL, ValueError):
            raise InputError(f"{VARIABLE} is not a URL") from None
        if not (host and (url.scheme == "https" or (url.scheme == "http" and is_loopback(host)))):
            raise InputError(f"{VARIABLE} must be an https URL")

    def send(self, text: str) -> None:
        """Errors quote neither httpx nor the server, since either may repeat the URL."""
        log = logging.getLogger("httpx")  # it logs each request's URL
        was_disabled, log.disabled = log.disabled, True
        try:
            answer = httpx.post(self._url, json={"text": text} | _NOTHING_ACTS, timeout=30)
        except httpx.HTTPError as error:
            cause = type(error).__name__
            raise ForgeError(f"the webhook in {VARIABLE} gave no answer: {cause}") from None
        finally:
            log.disabled = was_disabled
        if not answer.is_success:
            status = answer.status_code
            raise ForgeError(f"the webhook in {VARIABLE} answered {status}", status)
