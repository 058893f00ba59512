import http.client
import json
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from sentcnn import Model, SentcnnError
from sentcnn.server import Access, answers, create_app, gate

pytest_plugins = ["tests.server.services"]

QUERY = {"texts": ["Where is my parcel?"]}
CHUNKED = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"


def unfinished(client, data):
    """The status and text of the answer to a request that is never sent in full."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        connection.sendall(data)
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            return response.status, response.read().decode()


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def test_a_key_is_needed_for_everything_that_tells_of_the_model(serve, plain_model):
    client = serve(plain_model, key="sesame")
    for headers, status in [
        ({}, 401),
        ({"Authorization": "Bearer sesam"}, 401),
        ({"Authorization": "Bearer sésame".encode()}, 401),
        ({"Authorization": "Bearer sesame"}, 200),
        ({"Authorization": "bearer  sesame", "Host": "classifier.example"}, 200),
        ({"X-API-Key": "sesame"}, 200),
    ]:
        assert client.get("/model", headers=headers).status_code == status
        for route in ("/predict", "/explain", "/trace"):
            assert client.post(route, json=QUERY, headers=headers).status_code == status
    for route in ("/", "/playground.js", "/playground.css", "/health", "/openapi.json"):
        response = client.get(route)
        assert response.status_code == 200
        assert not any(secret in response.text for secret in ("sesame", *plain_model.labels))
    assert client.get("/openapi.json").json()["paths"]["/predict"]["post"]["security"]


def test_a_mounted_application_keeps_its_guards(plain_model, monkeypatch):
    monkeypatch.setenv("SENTCNN_API_KEY", "sesame")
    outer = FastAPI()
    outer.mount("/tickets", create_app(plain_model))
    with TestClient(outer) as client:
        assert client.get("/tickets/").status_code == 200
        assert client.post("/tickets/predict", json=QUERY).status_code == 401
        client.headers["X-API-Key"] = "sesame"
        assert "shipping" in client.post("/tickets/predict", json=QUERY).text


def test_without_a_key_other_sites_pages_are_kept_out(serve, plain_model):
    closed, opened = serve(plain_model), serve(plain_model, anyone=True)
    for headers, status in [
        ({"Host": "LocalHost:8000"}, 200),
        ({"Host": "app.localhost"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example:8000"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ]:
        assert closed.post("/predict", json=QUERY, headers=headers).status_code == status, headers
        assert opened.post("/predict", json=QUERY, headers=headers).status_code == 200
    assert closed.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200  # a link


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_an_address_beyond_loopback_needs_a_key_or_the_flag(address):
    with pytest.raises(SentcnnError, match=r"SENTCNN_API_KEY.*--no-api-key"):
        Access().check_address(address)
    Access(key="sesame").check_address(address)
    Access(anyone=True).check_address(address)


def test_the_key_is_read_as_secret_files_hold_it_and_is_never_shown(monkeypatch):
    monkeypatch.setenv("SENTCNN_API_KEY", " \n")
    assert Access.from_environment().local
    monkeypatch.setenv("SENTCNN_API_KEY", "sesame\n")
    assert Access.from_environment().key == "sesame"
    assert "sesame" not in repr(Access.from_environment())
    with pytest.raises(SentcnnError, match="Choose one"):
        Access.from_environment(anyone=True)
    with pytest.raises(SentcnnError, match="ASCII"):
        Access(key="sésame")


def test_limits_are_enforced_before_the_request_ends(serve, plain_model):
    client = serve(plain_model)
    declared = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4194305\r\n\r\n"
    for data, status, cause in [
        (declared, 413, "4,194,304 bytes"),
        (CHUNKED + chunk(b" " * (4 * 2**20 + 1)), 413, "4,194,304 bytes"),
        (CHUNKED + chunk(b'{"texts": [' + b'"a",' * 10_100), 413, "10,000 texts"),
    ]:
        answer = unfinished(client, data)
        assert (answer[0], cause in answer[1]) == (status, True)
    assert client.post("/predict", json={"texts": ["a"] * 10_001}).status_code == 413
    assert client.post("/trace", json={"texts": ["a"] * 17}).status_code == 413


def test_endless_headers_are_cut_off(serve, plain_model):
    client = serve(plain_model)
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX-Long: ")
        with pytest.raises(ConnectionError):
            connection.sendall(b"a" * 2**26)
    assert client.get("/health").json() == {"status": "ok"}


def test_quotes_in_texts_do_not_count_toward_the_batch_limit(serve, plain_model):
    body = json.dumps({"texts": ['"a" "b" \\'] * 10_000}).encode()
    pieces = (body[start : start + 1001] for start in range(0, len(body), 1001))
    assert len(serve(plain_model).post("/predict", content=pieces).json()["results"]) == 10_000


def test_a_client_that_sends_everything_before_it_reads_still_hears_why(serve, plain_model):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as refusal:
        opener.open(str(serve(plain_model).base_url.join("/predict")), b" " * 2**24)
    with refusal.value as response:
        assert "4,194,304 bytes" in json.load(response)["detail"]


def test_a_body_that_never_comes_is_given_up_on(serve, plain_model, monkeypatch):
    monkeypatch.setattr(gate, "SECONDS_TO_SEND", 0.05)
    assert unfinished(serve(plain_model), CHUNKED + chunk(b"{"))[0] == 408


def test_an_answer_has_a_limit_too(serve, plain_model, monkeypatch):
    monkeypatch.setattr(answers, "MAX_VALUES", 10)
    response = serve(plain_model).post("/predict", json={"texts": ["a"] * 6, "top": 2})
    assert response.status_code == 422
    assert "at most 5 texts" in response.json()["detail"]


@pytest.mark.parametrize(("route", "method"), [("/predict", "decide"), ("/explain", "explain")])
def test_a_large_request_does_not_stall_a_small_one(serve, plain_model, monkeypatch, route, method):
    client, original = serve(plain_model), getattr(Model, method)
    begun, released = threading.Event(), threading.Event()

    def held_if_large(model, texts, *arguments):
        if len(texts) > 1:
            begun.set()
            assert released.wait(60)
        return original(model, texts, *arguments)

    monkeypatch.setattr(Model, method, held_if_large)
    with ThreadPoolExecutor() as pool:
        large = pool.submit(client.post, route, json={"texts": ["parcel"] * 2000})
        assert begun.wait(60)
        assert client.post(route, json=QUERY).status_code == 200
        assert not large.done()
        released.set()
        assert len(large.result().json()["results"]) == 2000
