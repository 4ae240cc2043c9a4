"""Models are held to the budget and unloaded. `tools/ollama-trial` runs the real server."""

import json
import socket
from contextlib import contextmanager

import pytest

from ledger import InputError
from ledger.agents.harness.scripted import ScriptedModel
from ledger.agents.suite import gpu, ollama
from tests.agents.suite.scripts import DONE

GB = 10**9
WEIGHTS = {"a:latest": 1 * GB, "b:latest": 2 * GB, "snug:latest": 9 * GB, "huge:latest": 80 * GB}


class StandIn(ScriptedModel):
    """Like Ollama, it lists a model for a moment after saying that it has unloaded it."""

    def __init__(self, script):
        super().__init__(self._chat)
        self.loaded, self.leaving, self.loads, self.company = set(), set(), [], []
        self.vram, self.unloads = 0, True

    def _chat(self, request):
        self.company.append(sorted(self.loaded))
        return DONE

    def answer(self, request):
        if request.path == "/api/tags":
            models = [{"name": n, "size": size, "digest": n[0] * 64} for n, size in WEIGHTS.items()]
        elif request.path == "/api/ps":
            held = {"size_vram": self.vram, "context_length": 32768}
            models = [{"name": n, "size": 2 * WEIGHTS.get(n, 1), **held} for n in self.loaded]
            self.loaded -= self.leaving
            self.leaving = set()
        elif request.path == "/api/generate":
            asked, models = json.loads(request.body), []
            name = ollama.full_name(asked["model"])
            if asked["keep_alive"]:
                self.loaded.add(name)
                self.loads.append(name)
            elif self.unloads:
                self.leaving.add(name)
        else:
            return super().answer(request)
        return request.reply(200, json.dumps({"models": models}).encode())


@pytest.fixture
def server(serve, monkeypatch):
    monkeypatch.setattr(gpu, "sampling", contextmanager(lambda: iter([{}])))
    return serve([], StandIn)


@pytest.fixture
def local(suite, server):
    def write(*models, **settings):
        candidates = [{"model": name, "ollama": server.url.removesuffix("/v1")} for name in models]
        return suite(server, candidate=candidates, budget={"model_memory": "10 GB"}, **settings)

    return write


@pytest.mark.slow
def test_one_model_is_loaded_at_a_time_and_none_that_is_too_large(book, local, server, trials):
    server.loaded.add("foreign:latest")
    path = local("a", "huge", "snug", "b")
    assert list(book.run(path, plan=True).excluded) == ["huge"]
    ran = book.run(path)
    assert ran.complete
    assert ran.excluded == {
        "huge": "it weighs 80.0 GB, over the budget of 10.0 GB",
        "snug": "it takes 18.0 GB, over the budget of 10.0 GB",
    }
    assert "huge:latest" not in server.loads
    assert server.company == [["a:latest", "foreign:latest"], ["b:latest", "foreign:latest"]]
    assert server.loaded == {"foreign:latest"}
    a, b = trials()
    assert (a["usage"]["model_memory_bytes"], b["labels"]["model_digest"]) == (2 * GB, "b" * 64)
    assert not [name for name in a["usage"] if "gpu" in name]
    excluded = "SELECT record->>'model' FROM records WHERE kind = 'exclusion' ORDER BY 1"
    assert book.sql(excluded).fetchall() == [("huge",), ("snug",)]
    assert book.verify().ok


def test_a_model_that_stays_loaded_voids_the_next_trial(book, local, server, trials, monkeypatch):
    monkeypatch.setattr(ollama, "UNLOAD_PATIENCE_S", 0)
    server.unloads, server.vram = False, GB
    book.run(local("a", "b"))
    a, b = trials()
    assert a["usage"]["peak_gpu_memory_bytes"] == a["usage"]["model_gpu_memory_bytes"] == GB
    assert (b["outcome"], b["failure_class"]) == ("ungradable", "cleanup")
    assert server.loads == ["a:latest"]


def test_a_stated_size_excludes_any_candidate(cli, suite, server):
    candidates = [{"model": "m", "endpoint": server.url, "memory": "87.3 GB"}]
    path = suite(server, candidate=candidates, budget={"model_memory": "64 GiB"})
    assert "m is excluded: it needs 87.3 GB" in cli("run", path, code=3).out
    assert not server.company


def test_a_model_that_is_not_there_is_bad_input(book, local):
    with pytest.raises(InputError, match=r"no model 'hug' \(did you mean 'huge:latest'"):
        book.run(local("hug"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "sampled", "peak"),
    [("gpu-box.test", 9 * GB, GB), ("127.0.0.1", 9 * GB, 9 * GB), ("127.0.0.1", 5, GB)],
)
def test_this_machines_gpu_counts_only_if_it_holds_the_model(
    book, suite, server, trials, monkeypatch, host, sampled, peak
):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(gpu, "sampling", contextmanager(lambda: iter([{gpu.PEAK: sampled}])))
    server.vram, address = GB, server.url.removesuffix("/v1").replace("127.0.0.1", host)
    book.run(suite(server, candidate=[{"model": "a", "ollama": address}]))
    assert trials()[0]["usage"][gpu.PEAK] == peak
