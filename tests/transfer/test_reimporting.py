"""What the node makes of statements that it has met before, or that bring attachments."""

import hashlib
import json

import msgspec

from langedu.records.attachments import pack
from langedu.records.importing import ImportOptions, read_records
from langedu.records.statements import Attachment
from langedu.sdk.pulling import OtherStore, pull
from langedu.sdk.uploading import Tally, Upload
from tests.harness import all_statements, post, running, statement
from tests.transfer.stand_in import LOGIN, reply

ESSAY = b"an essay"
ATTACHMENT = {
    "usageType": "https://example.org/essay",
    "display": {"en": "Essay"},
    "contentType": "text/plain",
    "length": len(ESSAY),
    "sha2": hashlib.sha256(ESSAY).hexdigest(),
}


def pulled(client, *store):
    told = []
    upload = Upload(client, told.append)
    with OtherStore(*store) as other:
        pull(other, client, upload, ImportOptions(client.namespace()), restart=True)
    return upload.tally, str(told)


def test_a_url_import_brings_attachments(solo, tmp_path):
    sent, client = statement("ed", attachments=[ATTACHMENT]), solo.client()
    kind, body = pack(json.dumps(sent).encode(), [(msgspec.convert(ATTACHMENT, Attachment), ESSAY)])
    with running(tmp_path, "venue") as other:
        venue = other["venue"]
        venue.client().http.post("/xapi/statements", content=body, headers={"Content-Type": kind})
        tally, told = pulled(client, f"{venue.url}/xapi", venue.username, venue.password)
    assert (tally, "without their content" in told) == (Tally(stored=1), False)
    query = {"statementId": sent["id"], "attachments": "true"}
    assert ESSAY in client.http.get("/xapi/statements", params=query).content


def test_content_that_a_store_withholds_is_told_of(solo, lrs):
    listed = reply(200, {"statements": [statement("ed", attachments=[ATTACHMENT])]})
    lrs.answer = lambda request: reply(400) if "attachments" in request.path else listed
    tally, told = pulled(solo.client(), lrs.url, *LOGIN)
    assert (tally, "without their content" in told) == (Tally(stored=1), True)


def test_content_must_fit_its_sum(solo):
    sent = msgspec.Raw(json.dumps(statement("ed", attachments=[ATTACHMENT])))
    answer = solo.client().import_statements([sent], contents={ATTACHMENT["sha2"]: b"another"})
    assert "is not the sum of its content" in answer.refused[0].reason


def test_a_statement_is_the_same_with_and_without_its_ip_address(solo, tmp_path):
    context = {"extensions": {"http://id.tincanapi.com/extension/ip-address": "10.0.0.1"}}
    client, file = solo.client(), tmp_path / "export.jsonl"
    for first in (False, True):
        file.write_text(json.dumps(statement(context=context, timestamp="2024-03-29T10:00:00Z")))
        upload = Upload(client)
        for keep in (first, not first):
            options = ImportOptions(client.namespace(), keep_ip_addresses=keep)
            upload.records(read_records(file, options), new_ids=True)
        assert upload.tally == Tally(stored=1, skipped=1)


def test_an_address_in_two_letter_cases_is_one_learner_and_stays_as_sent(solo):
    client, actors = solo.client(), [{"mbox": f"mailto:{x}"} for x in ("Io@S.org", "io@s.org")]
    post(client, [statement() | {"actor": actor} for actor in actors])
    assert len(client.records("IO@s.org").records) == 2
    for actor in actors:
        found = all_statements(client, agent=json.dumps(actor), ascending="true")
        assert [each["actor"] for each in found] == actors
