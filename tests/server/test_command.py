import json
import os
import re
import signal
import socket
import subprocess
import sys
import time

import httpx
import pytest

from sentcnn.cli.app import run


@pytest.fixture
def model_path(plain_model, tmp_path, monkeypatch):
    monkeypatch.delenv("SENTCNN_API_KEY", raising=False)
    plain_model.save(tmp_path / "model.sentcnn")
    return str(tmp_path / "model.sentcnn")


@pytest.fixture
def start(model_path):
    """start("--flag", VARIABLE="value") runs the command, and gives its process and its port."""
    processes = []

    def started(*options, **variables):
        command = [sys.executable, "-m", "sentcnn", "serve", model_path, "--port", "0", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        processes.append(subprocess.Popen(command, env=os.environ | variables, **pipes))
        for line in processes[-1].stdout:
            if found := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                return processes[-1], int(found[1])
        return pytest.fail("The server did not start on 127.0.0.1.")

    yield started
    for process in processes:
        process.kill()
        process.communicate()


def test_the_command_takes_thresholds_and_a_key_and_logs_no_text(
    start, plain_model, example, tmp_path
):
    (tmp_path / "least.json").write_text('{"billing": 0.99}')
    options = ["--min-confidence", "0.7", "--thresholds", str(tmp_path / "least.json")]
    process, port = start(*options, SENTCNN_API_KEY="sesame")
    texts = example("test")[0]
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
        assert client.post("/predict", json={"texts": texts}).status_code == 401
        client.headers["Authorization"] = "Bearer sesame"
        rows = client.post("/predict", json={"texts": texts}).json()["results"]
        assert client.post("/predict", json={"texts": "a secret"}).status_code == 422
        assert client.get("/predict?text=secret").status_code == 405
    least = dict.fromkeys(plain_model.labels, 0.7) | {"billing": 0.99}
    assert [row["predicted"] for row in rows] == plain_model.predict(texts, least)
    process.send_signal(signal.SIGINT)
    assert (process.stdout.read(), process.wait()) == ("", 0)


def test_sigterm_finishes_the_request_in_hand_and_takes_no_more(start):
    process, port = start()
    body = json.dumps({"texts": ["Where is my parcel?"]}).encode()
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body))
        assert b"100 Continue" in connection.recv(1024)
        process.terminate()
        while is_listening(port):
            time.sleep(0.02)
        connection.sendall(body)
        with connection.makefile("rb") as response:
            assert b'"predicted":"shipping"' in response.read()
    assert (process.stdout.read(), process.wait()) == ("", 0)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_command_will_not_face_the_network_without_a_key(model_path, capsys):
    assert run(["serve", model_path, "--host", "0.0.0.0", "--port", "0"]) == 1
    assert "SENTCNN_API_KEY" in capsys.readouterr().err


def test_a_port_in_use_is_named(model_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert run(["serve", model_path, "--port", str(port)]) == 1
    assert f"at port {port}: Address already in use" in capsys.readouterr().err
