import os
from contextlib import ExitStack

import pytest

from ledger import Ledger
from tests.sharing.bare import BareRemote
from tests.sharing.remotes import KEY, SECRET, BucketRemote, FolderRemote, seaweedfs


@pytest.fixture(autouse=True)
def _no_outside(monkeypatch):
    """Nothing here may find the caller's cloud, tokens or proxy."""
    outside = ("AWS_", "AZURE_", "GOOGLE_", "SERVICE_ACCOUNT", "GITHUB_", "GH_", "FORGEJO_")
    for name in list(os.environ):
        if name.startswith(outside) or "PROXY" in name.upper():
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as endpoint:
        yield endpoint


@pytest.fixture
def bucket(_no_outside, s3_endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    return BucketRemote("s3")


@pytest.fixture
def folder(tmp_path):
    return FolderRemote(tmp_path / "remote")


@pytest.fixture
def repository(tmp_path):
    return BareRemote(tmp_path / "remote.git")


@pytest.fixture(
    params=[
        "folder",
        pytest.param("bucket", marks=pytest.mark.programs),
        pytest.param("repository", marks=pytest.mark.slow),
    ]
)
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def another(tmp_path):
    """`another("name")` opens one more store."""
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(Ledger.open(tmp_path / name, create=True))
