"""Where Google's and Azure's buckets differ from Amazon's: deleting, listing and refusing."""

import pytest

from ledger.sharing import bucket as buckets
from ledger.sharing import bucket_index
from tests.sharing import clouds
from tests.sharing.remotes import KEY, SECRET, BucketRemote, append_apart, cases
from tests.stores import trial

pytestmark = pytest.mark.programs


@pytest.fixture(scope="module")
def azure(tmp_path_factory):
    with clouds.azurite(tmp_path_factory.mktemp("azurite")) as endpoint:
        yield {
            "AZURE_STORAGE_ENDPOINT": endpoint,
            "AZURE_STORAGE_ACCOUNT_NAME": clouds.ACCOUNT,
            "AZURE_STORAGE_ACCOUNT_KEY": clouds.ACCOUNT_KEY,
        }


@pytest.fixture(scope="module")
def google():
    with clouds.google() as endpoint:
        yield {"GOOGLE_BASE_URL": endpoint, "GOOGLE_BEARER_TOKEN": SECRET}


@pytest.fixture(scope="module")
def google_as_s3(google):
    endpoint = google["GOOGLE_BASE_URL"]
    return {
        # The second keeps a client that does not know the first on loopback, where it fails.
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ENDPOINT_URL": f"{endpoint}/wrong",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
    }


@pytest.fixture
def cloud(_no_outside, request, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))  # Google's client reads credentials from there
    server = {"az": "azure", "gs": "google", "s3": "google_as_s3"}[request.param]
    for name, value in request.getfixturevalue(server).items():
        monkeypatch.setenv(name, value)
    return BucketRemote(request.param)


@pytest.mark.parametrize("cloud", ["az", "gs", "s3"], indirect=True)
def test_a_store_is_pushed_merged_redacted_and_packed(book, store, another, cloud, monkeypatch):
    monkeypatch.setattr(bucket_index, "_MOST_FILES", 2)
    blob = book.add("blob", text="a secret")
    for case in "abcde":
        append_apart(store, case)
        book.push(cloud.address)
    assert len(cloud.files(".index")) <= 4
    book.redact(blob, reason="leaked")
    assert book.push(cloud.address).erased == 1
    assert book.push(cloud.address, pack=True).replaced == 7
    assert (len(cloud.files("log")), cloud.files("objects")) == (1, [])
    another("new").pull(cloud.address)
    assert cases(another("new")) == list("abcde")
    assert another("new").verify() == book.verify()


@pytest.mark.parametrize("cloud", ["az"], indirect=True)
def test_a_large_blob_goes_in_blocks(book, another, cloud, monkeypatch):
    monkeypatch.setattr(buckets, "MAX_SEGMENT_BYTES", 2**20)
    book.add("blob", text=bytes(range(256)) * 25_000)
    book.push(cloud.address)
    another("new").pull(cloud.address)
    assert another("new").verify() == book.verify()


@pytest.mark.parametrize(
    ("cloud", "variable", "missing", "named"),
    [
        ("az", "AZURE_STORAGE_ACCOUNT_KEY", "ContainerNotFound", "AZURE_*"),
        ("gs", "GOOGLE_BEARER_TOKEN", "NoSuchBucket", "GOOGLE_*"),
    ],
    indirect=["cloud"],
)
def test_refusals_are_put_into_words(cli, book, cloud, monkeypatch, variable, missing, named):
    book.append(trial())
    assert missing in cli("pull", f"{cloud.address[:2]}://absent/ledger", code=2).err
    monkeypatch.setenv(variable, "wrongkey")
    error = cli("push", cloud.address, code=2).err
    assert (named in error, error.count("\n"), "wrongkey" in error) == (True, 1, False)


@pytest.mark.parametrize(
    ("cloud", "variable", "value"),
    [
        ("gs", "GOOGLE_BEARER_TOKEN", "hushhush\n"),
        ("gs", "GOOGLE_BASE_URL", "127.0.0.1:{port}"),
        ("s3", "AWS_ACCESS_KEY_ID", "hushhush\r\n"),
        ("az", "AZURE_STORAGE_TOKEN", "hushhush\n"),
    ],
    indirect=["cloud"],
)
def test_a_mistyped_variable_is_named(cli, book, cloud, google, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value.format(port=google["GOOGLE_BASE_URL"].rpartition(":")[2]))
    error = cli("push", cloud.address, code=2).err
    assert (variable in error, "hushhush" in error) == (True, False)


@pytest.mark.parametrize("cloud", ["az"], indirect=True)
def test_a_shared_access_signature_is_not_shown(cli, book, cloud, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_SAS_KEY", "sv=2023-11-03&sig=hushhush")
    monkeypatch.setenv("AZURE_CREDENTIAL_TYPE", "sas_token")
    assert "hushhush" not in cli("push", cloud.address, code=2).err
