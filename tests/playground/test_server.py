import json
import signal
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support import python

from ranvier.cli import main
from ranvier.playground.server import MOST_UPLOAD_BYTES


def send(port, path, body=None, **headers):
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        text = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, text, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.fixture
def port(server):
    return server.server_address[1]


def test_it_listens_on_loopback_and_serves_only_the_page(server, port):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    assert "<title>Ranvier playground" in send(port, "/", Host=f"localhost:{port}")[1]
    assert [send(port, path)[0] for path in ("/main.js", "/../server.py", "/start")] == [200, 404, 404]


def test_other_hosts_and_origins_are_refused(port, setting):
    assert send(port, "/start", setting, Origin=f"http://127.0.0.1:{port}")[0] == 200
    for host in ("example.com", f"localhost.example.com:{port}", ""):
        assert send(port, "/", Host=host)[0] == send(port, "/start", "", Host=host, Origin=f"http://{host}")[0] == 403
    for origin in ("https://example.com", "null", f"http://127.0.0.1:{port + 1}"):
        assert send(port, "/start", "", Origin=origin)[0] == 403
    assert send(port, "/start", "", Content_Type="text/plain")[0] == 415


def test_requests_past_the_bounds_are_refused(port, setting):
    faults = {
        "layers": [[8] * 7, [17], [0], [True], "8", None],
        "rows": [2001, 1, 100.5],
        "noise": [2, float("nan")],
        "learning_rate": [0, 1e9, 10**400, "0.1"],
        "batch_size": [0, 10**9],
        "dropout": [1],
        "l2": [-1],
        "seed": [-1],
        "activation": ["step", ["tanh"]],
        "optimizer": ["import os"],
        "data": ["from_table"],
    }
    for name, values in faults.items():
        for value in values:
            status, text = send(port, "/start", setting | {name: value})
            assert status == 400 and name.removesuffix("s") in text, (name, value)
    started = json.loads(send(port, "/start", setting)[1])
    assert send(port, "/train", setting | {"experiment": started["experiment"], "epochs": 51})[0] == 400
    assert send(port, "/train", setting | {"experiment": "unknown", "epochs": 1})[0] == 410
    assert [send(port, "/start", body)[0] for body in ("{", "[]", "[" * 15_000)] == [400] * 3
    assert send(port, "/start", "", Content_Length="20000")[0] == 413
    assert send(port, "/start", "", Content_Length="-1")[0] == 411
    too_long = {"Content_Type": "application/octet-stream", "Content_Length": str(MOST_UPLOAD_BYTES + 1)}
    assert send(port, "/upload?a.csv", "", **too_long)[0] == 413


def test_half_of_a_file_is_not_taken_for_the_whole(port):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        headers = {"Content-Type": "application/octet-stream", "Content-Length": "99"}
        connection.request("POST", "/upload?a.csv", "a,b,c\n1,2,x\n2,3,y\n", headers)
        connection.sock.shutdown(socket.SHUT_WR)
        assert b"cut short" in connection.getresponse().read()


def test_the_command_says_what_stops_it(port, flowers, capsys):
    for arguments, message in [
        (["--port", str(port)], f"Cannot listen on port {port}"),
        (["--target", "kind"], "--target is about a table"),
        ([flowers.name, "--target", "name"], "Choose from 'kind'"),
    ]:
        with pytest.raises(SystemExit, match="1"):
            main(["playground", "--no-browser", *arguments])
        assert message in capsys.readouterr().err


def test_the_command_leaves_a_taken_port_serves_its_table_and_ends_on_ctrl_c(port, flowers):
    script = """
        import sys
        from ranvier.cli import main, playground
        playground.USUAL_PORT = int(sys.argv[1])
        main(["playground", sys.argv[2], "--no-browser"])
    """
    with python(script, port, flowers) as process:
        try:
            url = urlsplit(process.stdout.readline().strip())
            assert url.port != port
            assert '"target": "kind"' in send(url.port, "/describe", {"file": url.fragment.removeprefix("file=")})[1]
            with socket.create_connection((url.hostname, url.port)):  # as an open tab holds
                process.send_signal(signal.SIGINT)
                errors = process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert process.returncode == 0 and "Traceback" not in errors
