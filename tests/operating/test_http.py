"""The limits, throttles and TLS in front of every route."""

import gzip
import json
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from aiohttp import encode_basic_auth
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from langedu.api import throttling
from langedu.api.addresses import subscriber
from langedu.api.listening import endpoints_of
from langedu.errors import InvalidError
from langedu.network.endpoints import split_endpoint
from langedu.runtime.home import Config
from tests.harness import eventually, post, statement
from tests.operating.machines import machines_in, status_of

MIB = 2**20
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with machines_in(tmp_path_factory.mktemp("http")) as machine:
        node = machine("school").found_alone(behind_proxy=True, body_memory_mib=40)
        node.start("--json")
        yield node


@pytest.fixture
def client(node):
    with node.client() as client:
        yield client


def connect(node, source="127.0.0.1"):
    return socket.create_connection(split_endpoint(node.http), 60, (source, 0))


def head(node, length):
    login = node.home.operator()
    return (
        "POST /xapi/statements HTTP/1.1\r\nHost: node\r\nX-Experience-API-Version: 1.0.3\r\n"
        f"Authorization: {encode_basic_auth(login.username, login.password)}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def test_an_oversized_body_is_refused_before_it_is_sent(node):
    with connect(node) as connection:
        connection.sendall(head(node, 10**12))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    "content, headers, status",
    [
        (lambda: (b" " * MIB for _ in range(33)), {}, 413),
        (lambda: gzip.compress(b" " * 100 * MIB, 1), GZIP, 413),
        (lambda: gzip.compress(json.dumps(statement()).encode())[:-4], GZIP, 400),
        (lambda: gzip.compress(b"[]") * 2, GZIP, 400),
        (lambda: b"[]", GZIP, 400),
        (lambda: b"[]", {"Content-Encoding": "br"}, 400),
        (lambda: b"[" * 100_000, {}, 413),
        (lambda: json.dumps(statement()).encode()[:-9], {}, 400),
    ],
    ids=["chunked", "bomb", "cut gzip", "two gzips", "no gzip", "brotli", "nested", "cut JSON"],
)
def test_a_bad_body_gets_a_clear_refusal(client, content, headers, status):
    answer = client.http.post("/xapi/statements", content=content(), headers=headers)
    assert (answer.status_code, list(answer.json())) == (status, ["error"])


def test_a_gzipped_body_is_taken(client):
    sent = statement()
    content = gzip.compress(json.dumps([sent]).encode() + b" " * 3 * MIB)
    assert client.http.post("/xapi/statements", content=content, headers=GZIP).json() == [
        sent["id"]
    ]


@pytest.mark.parametrize("headers", [b"X: " + b"a" * 9_000 + b"\r\n", b"X: a\r\n" * 70])
def test_oversized_headers_are_refused(node, headers):
    with connect(node) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: node\r\n" + headers + b"\r\n")
        assert b" 400 " in connection.recv(100)


def test_bodies_share_a_bounded_memory_and_give_it_back(node, client):
    def send():
        return client.http.post("/xapi/statements", content=b"[]" + b" " * 20 * MIB)

    with connect(node) as unfinished:
        unfinished.sendall(head(node, 31 * MIB) + b" " * 30 * MIB)
        refusal = send()
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "1")
    eventually(lambda: send().status_code == 200)


def test_slow_input_is_cut_off(machine):
    node = machine("school").found_alone(header_seconds=2, body_seconds=1)
    node.start()
    with connect(node) as silent, connect(node) as slow_head, connect(node) as slow_body:
        slow_head.sendall(b"GET /health HTTP/1.1\r\nHo")
        slow_body.sendall(head(node, 100) + b"[")
        assert slow_body.recv(100).startswith(b"HTTP/1.1 400")
        assert (silent.recv(100), slow_head.recv(100)) == (b"", b"")


def test_one_address_gets_neither_all_the_connections_nor_all_the_time(machine):
    node = machine("school").found_alone(max_connections=20, requests_per_second=30)
    client = node.start()
    with ExitStack() as stack:
        crowd = [stack.enter_context(connect(node, "127.0.0.2")) for _ in range(20)]
        assert crowd[-1].recv(100).startswith(b"HTTP/1.1 503")
        assert node.client().status().height == 0
    with connect(node) as hurried:
        request = b"GET /health HTTP/1.1\r\nHost: node\r\n"
        hurried.sendall((request + b"\r\n") * 500 + request + b"Connection: close\r\n\r\n")
        answers = hurried.makefile("rb").read()
    assert answers.count(b"HTTP/1.1 429") == answers.count(b"Retry-After: 1\r\n") > 0
    eventually(lambda: status_of(client))


@pytest.mark.parametrize("username", ["operator", "a-parent"])
def test_guessing_is_throttled_and_locks_nobody_else_out(node, client, username):
    tool = client.add_tool(f"beside-{username}")

    def ask(address, auth):
        headers = {"X-Forwarded-For": address, "X-Experience-API-Version": "1.0.3"}
        return client.http.post("/xapi/statements", json=[], auth=auth, headers=headers)

    with ThreadPoolExecutor(15) as pool:
        guesses = pool.map(lambda n: ask(f"10.0.0.{n}, 192.0.2.1", (username, f"{n}")), range(15))
        answers = sorted(guesses, key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [401] * 10 + [429] * 5
    assert 1 < int(answers[-1].headers["Retry-After"]) <= 60
    assert ask("192.0.2.1", client.auth).status_code == 200
    assert ask("192.0.2.1", (tool.username, tool.password)).status_code == 200
    assert ask("192.0.2.2", (username, "wrong")).status_code == 401


def test_failures_are_forgiven_with_time_and_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(throttling, "MAX_REMEMBERED", 2)
    failures = throttling.Failures(allowed=10)
    for key in "ab" + "c" * 10:
        failures.add(key, now=0)
    assert [failures.wait("c", now) for now in (0, 59, 60)] == [60, 1, 0]
    for key in "de":
        failures.add(key, now=0)
    assert failures.wait("c", now=0) == 0


def test_one_household_is_one_address():
    assert subscriber("2001:db8::1") == subscriber("2001:db8::2") != subscriber("2001:db8:1::1")
    assert subscriber("::ffff:192.0.2.1") == "192.0.2.1"


def test_metrics_need_a_password_and_neither_they_nor_the_log_name_anyone(node, client):
    post(client, [statement("zuleika")])
    client.wait_until_final()
    for path in ("/api/learners/zuleika@example.org/records", "/zuleika", "/xapi/zuleika"):
        headers = client.http.get(path).headers
        assert headers["Cache-Control"] == "no-store"
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert client.http.get("/metrics", auth=None).status_code == 401
    assert client.http.get("/health", auth=None).status_code == 200
    metrics, log = client.http.get("/metrics").text, node.log.read_text()
    assert f"langedu_height {client.status().height}.0" in metrics
    assert 'route="/api/learners/{learner}/records",status="200"' in metrics
    assert "zuleika" not in metrics + log
    assert {json.loads(line)["level"] for line in log.splitlines()} == {"info"}


def test_beyond_loopback_plain_http_is_refused(machine):
    node = machine("school").found_alone()
    with pytest.raises(InvalidError, match="in the clear"):
        endpoints_of(node.home, Config(http="0.0.0.0:8700"))
    assert endpoints_of(node.home, Config(http="0.0.0.0:8700", behind_proxy=True))


def test_tls_is_served_and_the_operator_needs_no_certificate(machine):
    node = machine("school").found_alone()
    node.configure(https=node.listen, tls_certificate="cert.pem", tls_key="key.pem")
    assert "TLS cannot use" in node.command("run", ok=False).stderr
    certificate = write_certificate(node.home.path)
    client = node.start()
    trust = ssl.create_default_context(cadata=certificate)
    with httpx.Client(verify=trust, auth=client.auth, trust_env=False) as secure:
        name = {"sni_hostname": "school.example"}
        answer = secure.get(f"https://{node.listen}/api/status", extensions=name)
        assert answer.json() == node.json("status")
        assert "Strict-Transport-Security" in answer.headers
        node.stop()


def write_certificate(folder):
    key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=school.example"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("school.example")]), False)
        .sign(key, None)
        .public_bytes(pem := serialization.Encoding.PEM)
    )
    (folder / "cert.pem").write_bytes(certificate)
    plain = (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "key.pem").write_bytes(key.private_bytes(pem, *plain))
    return certificate.decode()
