"""Other people's xAPI libraries."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import tincan

from tests.harness import statement
from tests.xapi.helpers import ids

CLIENTS = Path(__file__).with_name("clients")


def test_tincan(lrs, name):
    remote = tincan.RemoteLRS(
        endpoint=f"{lrs.url}/xapi", username=lrs.username, password=lrs.password
    )
    sent = [statement(name) for _ in range(5)]
    first, *rest = (tincan.Statement.from_json(json.dumps(each)) for each in sent)
    assert remote.save_statement(first).success
    assert remote.save_statements(rest).success
    pages = [remote.query_statements({"agent": first.actor, "limit": 2, "ascending": True}).content]
    while pages[-1].more:
        pages.append(remote.more_statements(pages[-1]).content)
    found = [[str(each.id) for each in page.statements] for page in pages]
    assert found == [ids(sent[:2]), ids(sent[2:4]), ids(sent[4:])]

    activity = tincan.Activity(id=first.object.id)
    state = tincan.StateDocument(id="page", activity=activity, agent=first.actor, content="3")
    assert remote.save_state(state).success
    assert remote.retrieve_state(activity, first.actor, "page").content.content == b"3"


@pytest.mark.skipif(
    not (CLIENTS / "node_modules").is_dir(), reason="run `npm ci` in tests/xapi/clients"
)
def test_xapi_js(operator, name):
    sent = [statement(name) for _ in range(5)]
    done = subprocess.run(
        ["node", CLIENTS / "roundtrip.js", json.dumps(sent)],
        env=os.environ | operator.environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    pages = [ids(sent[:2]), ids(sent[2:4]), ids(sent[4:])]
    assert json.loads(done.stdout) == {"pages": pages, "state": {"page": 3}}
