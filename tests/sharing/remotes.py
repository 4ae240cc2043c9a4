"""The kinds of remote, as a test reaches them behind the product's back."""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from ledger import Ledger
from tests.processes import eventually
from tests.stores import column, trial
from tests.support import installed, program

KEY, SECRET, BUCKET = "test", "testsecret", "ledger"


class FolderRemote:
    def __init__(self, root):
        self.root, self.address = root, str(root)

    def files(self, folder):
        found = (path for path in (self.root / folder).rglob("*") if path.is_file())
        return sorted(path.relative_to(self.root).as_posix() for path in found)

    def read(self, key):
        return (self.root / key).read_bytes()

    def write(self, key, data):
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        (self.root / key).write_bytes(data)

    def delete(self, key):
        (self.root / key).unlink()


class BucketRemote:
    """The fixture has put the server's address and the credentials in the environment."""

    def __init__(self, scheme):
        from obstore.store import from_url

        self.address = f"{scheme}://{BUCKET}/team/{os.urandom(6).hex()}"
        self._store = from_url(self.address, client_options={"allow_http": True})
        self.write, self.delete = self._store.put, self._store.delete

    def files(self, folder):
        return sorted(each["path"] for each in self._store.list(folder).collect())

    def read(self, key):
        return bytes(self._store.get(key).bytes())


@contextmanager
def seaweedfs(folder):
    """A real S3 server on loopback, with one bucket. Gives its address."""
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.{kind}" for part in parts for kind in ("port", "port.grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.port.iceberg=0 -master.telemetry=false"
    sizes = "-master.volumeSizeLimitMB=64 -volume.max=32"
    command = [installed("seaweedfs/bin/weed"), "server", f"-dir={folder}"]
    command += [*flags.split(), *sizes.split(), *(f"-{name}={n}" for name, n in ports.items())]
    keys = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "HOME": str(folder)}
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    make_bucket = [program("curl"), "-sf", "--noproxy", "*", "-X", "PUT", "-u", f"{KEY}:{SECRET}"]
    make_bucket += ["--aws-sigv4", "aws:amz:us-east-1:s3", f"{endpoint}/{BUCKET}"]
    make_bucket += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    with (
        (folder / "server.log").open("wb") as log,
        subprocess.Popen(command, env=keys, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            eventually(lambda: not subprocess.run(make_bucket).returncode)
            yield endpoint
        finally:
            server.kill()


def free_ports(count):
    with ExitStack() as stack:
        bound = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in bound]


def append_apart(path, *cases):
    """One segment for each case. Gives the trials' ids."""
    ids = []
    for case in cases:
        with Ledger.open(path, create=True) as book:
            ids.append(book.append(trial(case)))
    return ids


def cases(book):
    return sorted(column(book, "SELECT case_id FROM trials"))
