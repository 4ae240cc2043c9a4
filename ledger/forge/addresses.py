"""Where a repository or an issue is, and which token may be shown to its server."""

import ipaddress
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import orjson

from ledger.errors import InputError, shown

Environ = Mapping[str, str]

GITHUB_API = "https://api.github.com"
_NAME = r"(?P<name>(?!\.+/)[\w.-]+/(?!\.+(?![\w.-]))[\w.-]+?)(?:\.git)?"
_SITE = r"(?P<site>https?://[^/?#@\s]+(?:/[\w.~-]+)*?)/"
_NUMBER = r"(?P<number>[1-9][0-9]{0,17})"
_REPOSITORY = re.compile(rf"(?:{_SITE})?{_NAME}/?", re.ASCII)
_THREADS = [
    re.compile(rf"{_SITE}{_NAME}/(?:issues|pulls?)/{_NUMBER}(?:[/?#].*)?", re.ASCII),
    re.compile(rf"{_NAME}#{_NUMBER}", re.ASCII),
    re.compile(rf"#?{_NUMBER}"),
]


class Repository(NamedTuple):
    api_url: str
    name: str
    """`owner/repository`"""

    @property
    def is_forgejo(self) -> bool:
        return self.api_url.endswith("/api/v1")

    @property
    def path(self) -> str:
        return f"/repos/{self.name}"


class Thread(NamedTuple):
    """An issue or a pull request. Both services number and comment on them alike."""

    repository: Repository
    number: int

    def __str__(self) -> str:
        return f"{self.repository.name}#{self.number}"


def find_repository(
    text: str | None, api_url: str | None = None, environ: Environ = os.environ
) -> Repository:
    """From `owner/name` or a repository's URL; with neither, the one whose CI job this is."""
    text = text or job_variable("REPOSITORY", environ)
    if not text:
        raise InputError("outside a CI job, name the repository: OWNER/NAME, or its URL")
    if not (found := _REPOSITORY.fullmatch(text.strip())):
        raise InputError(f"expected OWNER/NAME or a repository's URL, got {_quoted(text)}")
    return Repository(_api_of(found["site"], api_url, environ), found["name"])


def find_thread(
    text: str | None, api_url: str | None = None, environ: Environ = os.environ
) -> Thread:
    """From a URL, `owner/name#12` or `12`; with none, the one that started this CI job."""
    text = text or _job_thread(environ)
    for form in _THREADS:
        if found := form.fullmatch(text.strip()):
            break
    else:
        raise InputError(
            f"expected the URL of an issue or pull request, or OWNER/NAME#12, got {_quoted(text)}"
        )
    parts = found.groupdict()
    if not (name := parts.get("name") or job_variable("REPOSITORY", environ)):
        raise InputError(f"outside a CI job, name the repository too: OWNER/NAME#{found['number']}")
    repository = Repository(_api_of(parts.get("site"), api_url, environ), name)
    return Thread(repository, int(found["number"]))


def token_variables(repository: Repository, environ: Environ = os.environ) -> list[str]:
    """Where its token may be, best first. GitHub's own token is never offered to a stranger."""
    names = ["LEDGER_FORGE_TOKEN"]
    if repository.is_forgejo:
        names += ["FORGEJO_TOKEN", "GITEA_TOKEN"]
    elif repository.api_url == GITHUB_API:
        return [*names, "GH_TOKEN", "GITHUB_TOKEN"]
    else:
        names += ["GH_ENTERPRISE_TOKEN"]
    return [*names, "GITHUB_TOKEN"] if _is_jobs_own(repository.api_url, environ) else names


def find_token(repository: Repository, environ: Environ = os.environ) -> str | None:
    name = next(filter(environ.get, token_variables(repository, environ)), None)
    if name is None:
        return None
    token = environ[name].strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"{name} is not a token: it is blank, or holds spaces or odd characters")
    url = urlsplit(repository.api_url)
    is_safe = url.scheme == "https" or is_loopback(url.hostname or "")
    if not is_safe and not _is_jobs_own(repository.api_url, environ):
        raise InputError(f"{name} would cross the network in the clear to {url.netloc}; use https")
    return token


def job_variable(name: str, environ: Environ = os.environ) -> str:
    """A variable of GitHub, Forgejo or Gitea Actions."""
    return environ.get(f"FORGEJO_{name}") or environ.get(f"GITHUB_{name}", "")


def _api_of(site: str | None, given: str | None, environ: Environ) -> str:
    if given:
        if not re.fullmatch(r"https?://[^/?#@\s]+[^?#@\s]*", given):
            raise InputError(f"the API's address must be a plain http(s) URL, got {_quoted(given)}")
        return given.rstrip("/")
    jobs_api = job_variable("API_URL", environ).rstrip("/")
    if site is None or (jobs_api and site == job_variable("SERVER_URL", environ).rstrip("/")):
        return jobs_api or GITHUB_API
    host = site.partition("://")[2].lower()
    if host in ("github.com", "www.github.com"):
        return GITHUB_API
    return f"https://api.{host}" if host.endswith(".ghe.com") else f"{site}/api/v1"


def _job_thread(environ: Environ) -> str:
    if found := re.match(r"refs/pull/([0-9]+)/", job_variable("REF", environ)):
        return found[1]
    try:
        event = orjson.loads(Path(job_variable("EVENT_PATH", environ)).read_bytes())
        return str((event.get("pull_request") or event["issue"])["number"])
    except (OSError, ValueError, LookupError, AttributeError, TypeError):
        raise InputError(
            "this is no pull request's CI job, so say where: --to URL, or --to OWNER/NAME#12"
        ) from None


def _is_jobs_own(api_url: str, environ: Environ) -> bool:
    return api_url == job_variable("API_URL", environ).rstrip("/")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _quoted(address: str) -> str:
    """Without the credentials that a URL may hold."""
    return shown(re.sub(r"[^/]*@|\?.*", "…", address), 120)
