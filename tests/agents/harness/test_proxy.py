import socket
import threading
from contextlib import contextmanager

import attrs
import httpx
import pytest

from ledger.agents.harness.chat import RequestedCall, read_reply
from ledger.agents.harness.loopback import serving
from ledger.agents.harness.proxy import Model, recording
from ledger.agents.harness.scripted import ScriptedModel, call, reject, say
from ledger.errors import InputError
from tests.agents.conversations import in_each_conversation

CHAT = "/v1/chat/completions"


def address(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def proxy(endpoint, max_requests=None, **model):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        recording(listener, Model(name="m", endpoint=endpoint, **model), max_requests) as exchanges,
        httpx.Client(base_url=address(listener), trust_env=False, verify=False, timeout=60) as http,
    ):
        yield http, exchanges


@contextmanager
def endpoint(answer):
    with socket.create_server(("127.0.0.1", 0)) as listener, serving(listener, answer):
        yield f"{address(listener)}/v1"


@pytest.mark.parametrize("stream", [False, True])
def test_it_records_what_the_server_saw(stream):
    turns = [call("bash", command="ls"), reject(429), attrs.evolve(say("Done."), tokens=None)]
    with ScriptedModel(turns) as server, proxy(server.url) as (http, exchanges):
        answers = [http.post(CHAT, json={"stream": stream}) for _ in range(4)]
    assert [attrs.evolve(each, duration_s=0) for each in exchanges] == server.exchanges
    assert [each.status_code for each in answers] == [200, 429, 200, 200]
    assert [each.content for each in answers] == [each.response_body for each in exchanges]
    assert answers[1].headers["retry-after"] == "0"
    first, _, last, _ = (each.reply for each in exchanges)
    assert first.tool_calls == [RequestedCall("call_1_0", "bash", '{"command":"ls"}')]
    assert (first.input_tokens, last.input_tokens, last.text) == (100, None, "Done.")
    assert not any(each.cut for each in exchanges)


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_that_ends_early_is_cut(stream):
    turns = [attrs.evolve(say("Half"), cut=True)]
    with ScriptedModel(turns) as server, proxy(server.url) as (http, exchanges):
        http.post(CHAT, json={"stream": stream})
    assert exchanges[0].cut


def test_a_script_can_start_anew_in_each_conversation():
    script = in_each_conversation([say("first"), say("second")])
    said = [script({"messages": [{"role": "assistant"}] * n}).text for n in (0, 1, 0, 5)]
    assert said == ["first", "second", "first", "second"]


def test_the_key_reaches_the_endpoint_and_nothing_else():
    keys = []

    def complain(request):
        keys.append(request.headers["authorization"])
        request.reply(401, f"bad key: {keys[-1]}".encode())

    with endpoint(complain) as url, proxy(url, api_key="made-up-key\n") as (http, exchanges):
        answer = http.post(CHAT, json={}, headers={"authorization": "Bearer unused"})
    assert keys == ["Bearer made-up-key"]
    assert (answer.status_code, answer.text) == (401, "bad key: Bearer [redacted]")
    assert "made-up-key" not in str(exchanges[0].stored())


def test_other_routes_and_requests_past_the_limit_are_refused():
    with ScriptedModel([say("Yes")]) as server, proxy(server.url, 2) as (http, exchanges):
        statuses = [http.post(path, json={}).status_code for path in ("/api/pull", CHAT, CHAT)]
    assert statuses == [404, 200, 400]
    assert [(each.refused, each.status) for each in exchanges] == [
        ("route", None),
        (None, 200),
        ("limit", None),
    ]
    assert len(server.exchanges) == 1


def test_a_chunked_request_is_read_whole():
    with ScriptedModel([say("Yes")]) as server, proxy(server.url) as (http, exchanges):
        http.post(CHAT, content=iter([b'{"model":', b'"m"}']))
    assert exchanges[0].request == server.exchanges[0].request == {"model": "m"}


def test_an_endpoint_that_is_down_is_no_rejection():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with proxy(address(unlistening)) as (http, exchanges):
            assert http.post(CHAT, json={}).status_code == 502
    assert exchanges[0].status is None
    assert exchanges[0].transport_error.startswith("ConnectError")


def test_a_broken_connection_is_passed_on_as_one():
    def break_off(request):
        request.begin(200, {})
        request.write(b"data: {}\n\n")

    with (
        endpoint(break_off) as url,
        proxy(url) as (http, exchanges),
        pytest.raises(httpx.RemoteProtocolError),
    ):
        http.post(CHAT, json={})
    assert (exchanges[0].cut, exchanges[0].response_body) == (True, b"data: {}\n\n")
    assert exchanges[0].transport_error


def test_closing_hangs_up_on_a_model_that_is_still_thinking():
    hung_up = threading.Event()

    def think(request):
        request.begin(200, {})
        request.rfile.read()
        hung_up.set()

    with endpoint(think) as url:
        with proxy(url) as (http, exchanges), http.stream("POST", CHAT, json={}):
            pass
        assert hung_up.wait(60)
    (exchange,) = exchanges
    assert (exchange.abandoned, exchange.cut, exchange.transport_error) == (True, False, None)


@pytest.mark.parametrize("bad", [{"endpoint": "localhost:1"}, {"api_key": "two\nlines"}])
def test_a_bad_model_is_refused_without_its_key(bad):
    with pytest.raises(InputError) as raised:
        Model(**{"name": "m", "endpoint": "http://127.0.0.1:1", **bad})
    assert "lines" not in str(raised.value)


def test_streamed_calls_are_joined_and_calls_of_one_index_are_not():
    pieces = [
        '{"index":0,"id":"a","function":{"name":"f","arguments":"{\\"x\\""}}',
        '{"index":0,"function":{"arguments":":1}"}}',
        '{"index":0,"id":"b","function":{"name":"g","arguments":"{}"}}',
    ]
    body = "".join(
        f'data: {{"choices":[{{"delta":{{"tool_calls":[{p}]}}}}]}}\r\n\r\n' for p in pieces
    )
    body += (
        'data: {"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":"?"}}\n\ndata: [DONE]'
    )
    reply = read_reply(body.encode())
    assert [(each.id, each.input) for each in reply.tool_calls] == [("a", {"x": 1}), ("b", {})]
    assert (reply.input_tokens, reply.output_tokens) == (3, None)
