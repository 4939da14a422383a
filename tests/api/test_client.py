import re
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from langedu.errors import InvalidError, NotFoundError, UnauthenticatedError, UnavailableError
from langedu.sdk import AsyncClient, Client
from langedu.sdk.addresses import checked_url
from tests.harness import post, statement
from tests.transfer.stand_in import LOGIN, reply, serving

ROOT = Path(__file__).parents[2]
TYPED = """
from typing import assert_type
from langedu.sdk import AsyncClient, Client
from langedu.sdk.models import Records

async def use(blocking: Client, awaiting: AsyncClient) -> None:
    assert_type(blocking.records("L17", limit=3), Records)
    assert_type(await awaiting.records("L17", limit=3), Records)
    blocking.records(17)  # type: ignore[arg-type]
    await awaiting.records("L17", most=3)  # type: ignore[call-arg]
"""


@pytest.mark.parametrize("name", ["a/b", "..", "50% {x}?#", "李 明"])
async def test_both_clients_give_the_same_answers(solo, name):
    blocking = solo.client()
    post(blocking, statement(actor={"account": {"homePage": "https://example.org", "name": name}}))
    async with AsyncClient(f"{solo.url}/xapi/", solo.username, solo.password) as client:
        await client.wait_until_final()
        assert await client.records(name) == blocking.records(name)
        assert await client.namespace("term") == blocking.namespace("term")
        with pytest.raises(NotFoundError):
            await client.records("nobody")


def test_a_wrong_password(solo):
    with pytest.raises(UnauthenticatedError):
        Client(solo.url, solo.username, "wrong").status()


def test_mypy_sees_both_clients_types(tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    mypy = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "typed.py"]
    done = subprocess.run(mypy, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_plain_http_stays_on_loopback_unless_allowed():
    """Only the address is judged here: nothing connects."""
    for url in ("http://127.0.0.1:1", "http://[::1]:1", "http://localhost", "https://a.invalid"):
        assert checked_url(url).host
    assert checked_url("http://a.invalid", allow_http=True).host
    for url in ("http://a.invalid", "http://localhost.invalid"):
        with pytest.raises(InvalidError, match="LANGEDU_ALLOW_HTTP"):
            Client(url, *LOGIN)
    for url in ("localhost:8700", "http://", "http://localhost:99999", "https://a..b", "ftp://a"):
        with pytest.raises(InvalidError, match="write the URL"):
            checked_url(url)


def test_a_private_authority(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with serving(tls) as server:
        server.answer = lambda _: reply(200, {"forwards": []})
        with pytest.raises(UnavailableError, match="LANGEDU_CA_FILE"):
            Client(server.url, *LOGIN).forwards()
        monkeypatch.setenv("LANGEDU_CA_FILE", str(tmp_path / "ca.pem"))
        assert Client(server.url, *LOGIN).forwards().forwards == []


def test_the_guides_example(solo, monkeypatch, capsys):
    for name, value in solo.client().environment().items():
        monkeypatch.setenv(name, value)
    guide = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out == "completed 510\n"
