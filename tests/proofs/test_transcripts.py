import json
import subprocess
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace
from nacl.signing import SigningKey

from langedu.errors import ForbiddenError, InvalidError, NotFoundError, TooLargeError
from langedu.records.names import UNDATED
from langedu.runtime.home import Home
from langedu.sdk import credentials
from langedu.sdk.checking import check
from tests.harness import command, command_json, post, statement, traces
from tests.proofs import independent
from tests.proofs.changes import changed

VERIFIER = Path(__file__).with_name("verifier")
GIA = "gia@example.org"
as_json = msgspec.json.encode


@pytest.fixture(scope="module")
def records(story):
    def did(day, resource, verb, **result):
        made = statement("gia", resource, verb, timestamp=f"2026-03-{day:02}T10:00:00Z")
        made["actor"]["name"] = "Gia 明"
        made["object"]["definition"] = {"name": {"en": resource.title()}}
        return made | ({"result": result} if result else {})

    group = {"objectType": "Group", "member": [{"mbox": f"mailto:{GIA}"}]}
    made = {
        "first pass": did(1, "algebra", "passed", score={"scaled": 0.6}),
        "second pass": did(2, "algebra", "passed", score={"raw": 18, "max": 20}),
        "failure": did(3, "latin", "completed", success=False),
        "visit": did(4, "zoo", "attended"),
        "answer": did(5, "question", "answered", success=True),
        "finish": did(6, "poetry", "progressed", completion=True),
        "mark": did(6, "essay", "experienced", score={"scaled": 0.7}),
        "practice": did(6, "algebra", "experienced", score={"scaled": 0.1}),
        "mistake": did(7, "chemistry", "passed"),
        "team": did(8, "relay", "completed") | {"actor": group},
    }
    target = {"objectType": "StatementRef", "id": made["mistake"]["id"]}
    post(story.school, [*made.values(), statement("gia", verb="voided") | {"object": target}])
    return {name: each["id"] for name, each in made.items()}


@pytest.fixture(scope="module")
def issued(story, records):
    return story.school.transcript(GIA)


def contents(story, transcript):
    checked = check(as_json(transcript.credential), story.spec)
    return {each.name: each.results for each in checked.achievements}


def test_by_default_it_holds_each_resources_latest_achievement(story, issued):
    assert contents(story, issued) == {
        "Algebra": ["Completed", "0.9"],
        "Essay": ["0.7"],
        "Poetry": ["Completed"],
    }
    checked = check(as_json(issued.credential), story.spec)
    assert (checked.member, checked.learner) == ("school", ["Gia 明", GIA])
    assert (checked.digest, checked.revocation) == (issued.digest, "unchecked")
    verifier = independent.Verifier(story.spec_file.read_text())
    assert verifier.transcript(issued.credential) == ("school", issued.digest)


def test_records_are_chosen_by_id_resource_and_verb(story, records):
    def chosen(**choice):
        return contents(story, story.school.transcript(GIA, **choice))

    assert chosen(records=(records["first pass"], records["failure"].upper())) == {
        "Algebra": ["Completed", "0.6"],
        "Latin": ["Failed"],
    }
    assert chosen(verbs=("Attended",)) == {"Zoo": []}
    assert chosen(resources=("https://example.org/poetry",), badge=True) == {
        "Poetry": ["Completed"]
    }


def test_it_refuses_what_the_member_cannot_attest(story, records):
    for error, choice in (
        (NotFoundError, {"records": (records["mistake"],)}),
        (NotFoundError, {"records": (story.late,)}),
        (NotFoundError, {"resources": ("https://example.org/latin", "https://example.org/poetry")}),
        (NotFoundError, {"verbs": ("flew",)}),
        (InvalidError, {"records": (records["team"],)}),
        (InvalidError, {"badge": True}),
    ):
        with pytest.raises(error):
            story.school.transcript(GIA, **choice)
    with pytest.raises(ForbiddenError):
        story.parent.transcript(GIA)
    post(story.school, [statement("hal", f"drill-{n}") for n in range(1_001)])
    with pytest.raises(TooLargeError, match="narrow it"):
        story.school.transcript("hal@example.org")


def test_undated_marks_that_conflict_are_not_chosen_between(story):
    def marked(resource, result):
        return statement("una", resource, "scored", timestamp=UNDATED, result=result)

    def attested(**choice):
        found = contents(story, story.school.transcript("una@example.org", **choice))
        return {name.rpartition("/")[2]: results for name, results in found.items()}

    exam = marked("exam", {"score": {"raw": 22, "max": 25}})
    others = [marked("essay", {"response": "B+"}), marked("bonus", {"score": {"raw": 3}})]
    post(story.school, [exam, *others])
    assert attested() == {"exam": ["0.88"], "essay": ["B+"], "bonus": ["3"]}
    post(story.school, [marked("exam", {"score": {"raw": 12, "max": 25}})])
    with pytest.raises(InvalidError, match="--record"):
        attested()
    chosen = attested(records=(exam["id"],), resources=("https://example.org/essay",))
    assert chosen == {"exam": ["0.88"], "essay": ["B+"]}


def test_another_members_records_are_never_attested(story):
    assert len(names := contents(story, story.school.transcript("Ana"))) == 6
    assert "https://example.org/fossils" not in names
    with pytest.raises(ForbiddenError, match="museum recorded"):
        story.school.transcript("Ana", records=(story.visit,))
    own = story.museum.transcript("ana@example.org")
    assert check(as_json(own.credential), story.spec).member == "museum"


def test_changing_any_field_fails(story, issued):
    anchor = issued.credential["credentialStatus"]["urn:langedu:anchor"]
    changes = list(changed(issued.credential))
    for where, other in changed(json.loads(anchor)):
        status = issued.credential["credentialStatus"] | {"urn:langedu:anchor": json.dumps(other)}
        changes.append((where, issued.credential | {"credentialStatus": status}))
    assert len(changes) > 1_000
    for where, document in changes:
        with pytest.raises(InvalidError):
            check(as_json(document), story.spec)
            pytest.fail(f"{where} went unnoticed")


def test_a_replaced_key_keeps_its_old_transcripts_and_makes_no_new_ones(story, records):
    old = story.first_transcript.credential
    assert check(as_json(old), story.spec).member == "museum"
    anchor, _ = credentials.anchor_of(old)
    stolen = Home(Path(story.devnet["museum"].home)).keys().all_node_keys[-1].signing
    assert stolen.verify_key.encode().hex() == anchor.member.signing_key

    claims = json.loads(as_json(old))
    for each in independent.with_badges(claims):
        del each["proof"], each["credentialStatus"]
    assert credentials.secure(claims, anchor, stolen) == old
    with pytest.raises(InvalidError, match="did not anchor"):
        check(as_json(credentials.secure(claims | {"name": "Forged"}, anchor, stolen)), story.spec)

    stranger = SigningKey.generate()
    with pytest.raises(InvalidError, match="by the member's key"):
        check(as_json(credentials.secure(claims, anchor, stranger)), story.spec)
    theirs = replace(anchor.member, signing_key=stranger.verify_key.encode().hex())
    forged = credentials.secure(claims, replace(anchor, member=theirs), stranger)
    with pytest.raises(InvalidError, match="no such member"):
        check(as_json(forged), story.spec)


def test_a_revoked_transcript_fails_only_where_a_node_is_asked(story, records, tmp_path):
    school, museum, file = story.devnet["school"], story.devnet["museum"], tmp_path / "t.json"
    digest = command_json("langedu", "transcript", GIA, "-o", file, node=school)["digest"]
    story.devnet.settle()
    assert command_json("langedu", "check", file, node=museum)["revocation"] == "not revoked"
    with pytest.raises(NotFoundError, match="only its issuer"):
        story.museum.revoke_transcript(digest)

    revoked = command_json("langedu", "revoke-transcript", file, "--yes", node=school)["revoked"]
    assert msgspec.to_builtins(story.school.revoke_transcript(digest))["revoked"] == revoked
    story.devnet.settle()
    checking = ("langedu", "check", file, "--spec", story.spec_file)
    assert "school revoked it" in command(*checking, node=museum, ok=False).stderr
    assert "Revocation is unchecked" in command(*checking, "--offline", node=museum).stdout


def test_nodes_keep_nothing_of_it_but_the_digest(story, issued):
    salt = credentials.anchor_of(issued.credential)[0].salt
    secrets = [GIA, "Algebra", issued.credential["id"], salt]
    assert not traces(story.devnet.folder, [*map(str.encode, secrets), bytes.fromhex(salt)])
    assert traces(story.devnet.folder, [bytes.fromhex(issued.digest)])


def test_digital_bazaars_library_verifies_it_offline(story, records, issued):
    if not (VERIFIER / "node_modules").is_dir():
        pytest.skip("run `npm ci` in tests/proofs/verifier")
    alone = story.school.transcript(GIA, records=(records["failure"],), badge=True).credential
    genuine = [issued.credential, alone, *credentials.badges_in(issued.credential)]
    forged = json.loads(as_json(issued.credential).replace(b'"0.9"', b'"1.0"'))
    done = subprocess.run(
        ["node", VERIFIER / "verify.js"],
        input=as_json([*genuine, forged]),
        stdout=subprocess.PIPE,
        check=True,
    )
    outcomes = json.loads(done.stdout)
    assert [each["verified"] for each in outcomes] == [True] * 5 + [False]
    assert [each["expansion"] for each in outcomes[1:5]] == ["ok"] * 4
