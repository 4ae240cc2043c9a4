"""How long to wait when a server says that it has been asked too much.

GitHub's "Rate limits for the REST API" gives the order: `retry-after`, then `x-ratelimit-reset`,
then a minute, growing exponentially. Forgejo has no limit of its own, but the proxy before it
may answer 429, which is treated alike.
"""

import time
from email.utils import parsedate_to_datetime

import httpx


def wait_s(response: httpx.Response, earlier_tries: int) -> float | None:
    """None unless the response is a refusal for asking too much. A 403 can also mean no."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    # The server's clock set the deadline, and ours may differ.
    now = _seconds(headers.get("date", "")) or time.time()
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    waits = []
    if after.isdecimal():
        waits.append(float(after))
    elif until := _seconds(after):
        waits.append(until - now)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        waits.append(int(reset) - now + 1)
    if waits:
        return max(*waits, 1.0)
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return 60.0 * 2.0**earlier_tries
    return None


def _seconds(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except ValueError:
        return None
