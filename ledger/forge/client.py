"""The one HTTP client: authentication, redirects, paging, rate limits, and errors in words."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from time import sleep, time
from typing import IO, Any, Self

import httpx
import tenacity

from ledger.errors import LedgerError, warn
from ledger.forge.addresses import Environ, Repository, find_token, token_variables

PATIENCE_S = 600
"""The longest that one request waits, in all, for rate limits to lift."""
_TRIES = 4
_MOST_REDIRECTS = 5
_TEMPORARY_FAULTS = (500, 502, 503, 504)


class ForgeError(LedgerError):
    """The server refused, or could not be reached. `status` is its HTTP status, if it gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class TemporaryForgeError(ForgeError):
    """A refusal that may be lifted after `wait_s` seconds."""

    why = ""
    wait_s = 0.0


class RateLimitError(TemporaryForgeError):
    """The server asks for a longer wait than is worth it."""


@contextmanager
def suppress_status(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ForgeError as error:
        if error.status not in statuses:
            raise


class Client:
    """Paths are below the API's root, as in `client.get(f"{repository.path}/issues/1")`."""

    def __init__(self, repository: Repository, environ: Environ = os.environ) -> None:
        self.repository = repository
        self.token_variables = token_variables(repository, environ)
        self._token = find_token(repository, environ)
        try:
            self._root = httpx.URL(repository.api_url)
        except httpx.InvalidURL as error:
            raise ForgeError(f"{repository.api_url} is not a URL: {error}") from None
        headers = {"user-agent": f"evidence-ledger/{version('evidence-ledger')}"}
        if not repository.is_forgejo:
            headers["accept"] = "application/vnd.github+json"
            headers["x-github-api-version"] = "2022-11-28"
        self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(60, connect=10))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    @property
    def has_token(self) -> bool:
        return self._token is not None

    def get(self, path: str, **query: str | int) -> Any:
        return self._json("GET", self._url(path, query))[0]

    def send(self, method: str, path: str, body: object) -> Any:
        return self._json(method, self._url(path, {}), body)[0]

    def pages(self, path: str, key: str | None = None, **query: str | int) -> Iterator[Any]:
        """Every item of a list, a page at a time. `key` names a list that is inside an object."""
        size = {"limit": 50} if self.repository.is_forgejo else {"per_page": 100}
        url, seen = self._url(path, {**size, **query}), set()
        while url not in seen:
            seen.add(url)
            page, response = self._json("GET", url)
            items = page.get(key) if key and isinstance(page, dict) else page
            if not isinstance(items, list):
                raise self._error(f"GET {_place(url)} did not answer with a list")
            yield from items
            if link := response.links.get("next", {}).get("url"):
                following = url.join(link)
                # Behind a proxy, a server may name itself by another address than we use.
                is_own = self._is_own(following)
                url = following if is_own else url.copy_with(query=following.query)

    def download(self, path: str, into: IO[bytes]) -> None:
        """Stream a file, which the server may keep on another host."""
        with self._answer("GET", self._url(path, {})) as response:
            into.writelines(response.iter_bytes())

    def _url(self, path: str, query: dict[str, str | int]) -> httpx.URL:
        return httpx.URL(self.repository.api_url + path).copy_merge_params(query)

    def _json(self, method: str, url: httpx.URL, body: object = None) -> tuple[Any, httpx.Response]:
        with self._answer(method, url, body) as response:
            response.read()
        try:
            return response.json(), response
        except ValueError:
            raise self._error(f"{_place(url)} is no API: its answer is not JSON") from None

    @contextmanager
    def _answer(self, method: str, url: httpx.URL, body: object = None) -> Iterator[httpx.Response]:
        try:
            with closing(self._with_retries(method, url, body)) as response:
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = str(error) or type(error).__name__
            raise self._error(f"{method} {_place(url)} got no whole answer: {cause}") from None

    def _with_retries(self, method: str, url: httpx.URL, body: object) -> httpx.Response:
        for attempt in tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TemporaryForgeError),
            wait=lambda state: _refusal_in(state).wait_s,
            stop=_is_out_of_patience,
            before_sleep=self._warn_of_wait,
            sleep=sleep,
            reraise=True,
        ):
            with attempt:
                response = self._follow(method, url, body)
                if not response.is_success:
                    raise self._refusal(response, attempt.retry_state.attempt_number - 1)
        return response

    def _warn_of_wait(self, state: tenacity.RetryCallState) -> None:
        warn(f"{self._root.host}: {_refusal_in(state).why}; waiting {state.upcoming_sleep:.0f} s")

    def _follow(self, method: str, url: httpx.URL, body: object) -> httpx.Response:
        """httpx would follow redirects too, but turns a POST into a GET on the way."""
        for _ in range(_MOST_REDIRECTS + 1):
            request = self._http.build_request(method, url, json=body)
            if self._token and self._is_own(url):
                request.headers["authorization"] = f"Bearer {self._token}"
            response = self._http.send(request, stream=True)
            if not response.has_redirect_location:
                return response
            response.close()
            url = url.join(response.headers["location"])
            if method != "GET" and not self._is_own(url):
                raise self._error(f"{self._root.host} sends a {method} on to {_place(url)}")
        raise self._error(f"{self._root.host} redirects without end, last to {_place(url)}")

    def _is_own(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self._root.scheme, self._root.netloc)

    def _advice(self, status: int) -> str:
        if status not in (401, 403, 404):
            return ""
        if not self._token:
            return f"no token is set in {' or '.join(self.token_variables)}"
        return {
            401: "the token is wrong or has expired",
            403: "the token lacks a permission (in a fork's pull request it can only read)",
            404: "it does not exist, or the token may not see it",
        }[status]

    def _refusal(self, response: httpx.Response, earlier_tries: int) -> ForgeError:
        response.read()
        status, kind = response.status_code, TemporaryForgeError
        if wait := _rate_limit_wait_s(response, earlier_tries):
            kind, why = RateLimitError, "the rate limit is reached"
        # A POST that ended in a server's fault may have been carried out.
        elif status in _TEMPORARY_FAULTS and response.request.method != "POST":
            wait, why = 2.0**earlier_tries, f"the server answered {status}"
        else:
            return ForgeError(self._in_words(response, self._advice(status)), status)
        error = kind(self._in_words(response, f"{why}, so try again in {wait:.0f} s"), status)
        error.why, error.wait_s = why, wait
        return error

    def _in_words(self, response: httpx.Response, advice: str) -> str:
        try:
            said = str(response.json()["message"])
        except (ValueError, LookupError, TypeError):
            said = response.reason_phrase
        asked = f"{response.request.method} {_place(response.url)}"
        told = f"{asked} answered {response.status_code}: {self._redacted(said)[:300]}"
        return self._redacted(f"{told}; {advice}" if advice else told)

    def _error(self, message: str) -> ForgeError:
        return ForgeError(self._redacted(message))

    def _redacted(self, text: str) -> str:
        """Forgejo quotes a token that it does not know."""
        return text.replace(self._token, "[redacted]") if self._token else text


def _rate_limit_wait_s(response: httpx.Response, earlier_tries: int) -> float | None:
    """None unless the response is a refusal for asking too much. A 403 can also mean no.

    GitHub's "Rate limits for the REST API" gives the order: `retry-after`, then
    `x-ratelimit-reset`, then a minute, growing exponentially. Forgejo has no limit of its own,
    but the proxy before it may answer 429, which is treated alike.
    """
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    # The server's clock set the deadline, and ours may differ.
    now = _seconds(headers.get("date", "")) or time()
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


def _refusal_in(state: tenacity.RetryCallState) -> TemporaryForgeError:
    refusal = state.outcome.exception() if state.outcome else None
    assert isinstance(refusal, TemporaryForgeError)
    return refusal


def _is_out_of_patience(state: tenacity.RetryCallState) -> bool:
    return state.attempt_number == _TRIES or state.idle_for + state.upcoming_sleep > PATIENCE_S


def _place(url: httpx.URL) -> str:
    """Without the query, which on a download's host is a credential."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"
