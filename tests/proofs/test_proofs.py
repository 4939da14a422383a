import json
import re
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from eth_abi import encode
from eth_utils import keccak
from msgspec.structs import replace

from langedu.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from langedu.ledger.members import Role
from langedu.runtime.founding import rotate_key
from langedu.runtime.home import Home
from langedu.sdk.checking import MAX_FILE_BYTES, check
from tests.evm.chain import Chain, compiled
from tests.evm.test_learning_records import PROOF
from tests.harness import command, command_json, eventually, post, running, statement
from tests.proofs import independent
from tests.proofs.changes import changed
from tests.proofs.conftest import admit

OFFLINE = {"LANGEDU_URL": ""}
as_json = msgspec.json.encode


def voiding(record_id, learner):
    target = {"objectType": "StatementRef", "id": record_id}
    return statement(learner, verb="voided") | {"object": target}


def test_the_commands_prove_and_check_a_record_with_no_node(story, tmp_path):
    node, proof, spec = story.devnet["school"], tmp_path / "proof.json", tmp_path / "chain.toml"
    assert command_json("langedu", "spec", "-o", spec, node=node)["genesis"] == (
        story.spec.genesis.hex()
    )
    command("langedu", "prove", story.visit, "-o", proof, node=node)
    assert proof.stat().st_mode & 0o777 == 0o600
    shown = command("langedu", "check", proof, "--spec", spec, env=OFFLINE).stdout
    assert shown.startswith("Valid. museum (venue)") and "fossils" in shown
    assert "give --spec" in command("langedu", "check", proof, env=OFFLINE, ok=False).stderr

    proof.write_text(proof.read_text().replace("fossils", "physics"))
    assert command_json("langedu", "check", proof, "--spec", spec, ok=False)["valid"] is False
    again = command("langedu", "prove", story.visit, "-o", proof, node=node, ok=False)
    assert "exists already" in again.stderr


def test_check_loads_nothing_heavy(story, tmp_path):
    (proof := tmp_path / "proof.json").write_bytes(as_json(story.school.prove(story.late)))
    program = Path(sys.executable).with_name("langedu")
    arguments = ["check", proof, "--spec", story.spec_file, "--offline"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", program, *arguments], capture_output=True, check=True
    )
    loaded = {line.split()[-1].split(b".")[0] for line in done.stderr.splitlines()}
    assert b"nacl" in loaded
    assert not loaded & {b"eth", b"eth_utils", b"web3", b"libp2p", b"numpy", b"httpx"}


def test_proofs_cross_changes_of_validators(story):
    verifier = independent.Verifier(story.spec_file.read_text())
    expected = [(each, "school", 0) for each in story.early]
    expected += [(story.visit, "museum", 1), (story.late, "school", 2)]
    for record_id, member, handovers in expected:
        proof = story.school.prove(record_id)
        checked = check(as_json(proof), story.spec)
        assert (checked.member, checked.statement["id"]) == (member, record_id)
        assert len(proof.chain.handovers) == handovers
        assert verifier.record(json.loads(as_json(proof))) == (member, checked.statement)


def test_proofs_cross_the_replacement_of_a_validators_key(tmp_path):
    with running(tmp_path, "school") as devnet:
        client, home = devnet["school"].client(), Home(tmp_path / "school")
        (before,) = post(client, [statement()])
        client.wait_until_final()
        rotate_key(home)
        client.propose_keys(home.member())
        devnet.stop("school")
        devnet.start("school")
        (after,) = post(client, [statement()])
        old, new = client.prove(before), client.prove(after)
    assert [len(each.chain.handovers) for each in (old, new)] == [0, 1]
    assert old.member.signing_key != new.member.signing_key == home.member().signing_key
    assert [check(as_json(each), home.spec()).member for each in (old, new)] == ["school"] * 2
    with pytest.raises(InvalidError, match="no validator who signed"):
        check(as_json(replace(new, chain=replace(new.chain, handovers=[]))), home.spec())


def test_a_light_node_proves_a_record_whose_neighbours_it_lacks(story):
    _, family = admit(story.devnet, "family", Role.FAMILY, light=True)
    ids = post(story.school, [statement(name) for name in ("kim", "lou", "max", "ned")])
    family.claim(story.school.invite("max@example.org").code, "Max")

    def proof():
        with suppress(NotFoundError):
            return family.prove(ids[2])

    assert check(as_json(eventually(proof)), story.spec).statement["id"] == ids[2]
    story.devnet.stop("family")


def test_a_contract_accepts_what_prove_gives(story):
    ids = post(story.school, [statement("ben", f"step-{n}") for n in range(7)])
    proof = story.school.prove(ids[6])
    height, batch, index, count, path, *entry = proof.for_contract()
    chain = Chain()
    chain.mine(activity_root=proof.chain.block.decoded.activity_root)
    checker = chain.deploy(compiled("RecordChecker"))
    assert height == check(as_json(proof), story.spec).height
    arguments = encode(
        ["bytes32", PROOF], [proof.commitment, (1, batch, index, count, path, *entry)]
    )
    selector = keccak(f"verify(bytes32,{PROOF})".encode())[:4]
    assert int.from_bytes(chain.call(checker, selector + arguments)) == proof.member.id


def test_changing_any_field_fails(story):
    ids = post(story.school, [statement("ben", f"unit-{n}") for n in range(6)])
    changes = list(changed(json.loads(as_json(story.school.prove(ids[4])))))
    assert len(changes) > 300
    for where, document in changes:
        with pytest.raises(InvalidError):
            check(as_json(document), story.spec)
            pytest.fail(f"{where} went unnoticed")


def test_the_independent_verifier_is_independent_and_can_refuse(story):
    source = Path(independent.__file__).read_text()
    assert not re.search(r"(?m)^\s*(from|import) (langedu|tests)", source)
    proof = json.loads(as_json(story.school.prove(story.late)))
    proof["statement"] = proof["statement"].replace("late", "soon")
    with pytest.raises(independent.RefusedError):
        independent.Verifier(story.spec_file.read_text()).record(proof)


def test_a_proof_reveals_no_other_record(story):
    ids = post(story.school, [statement(f"pupil{n}", f"topic{n}") for n in range(3)])
    first, second = (as_json(story.school.prove(each)) for each in ids[:2])
    for secret in (ids[1], "pupil1", "topic1", json.loads(second)["salt"], "127.0.0.1"):
        assert secret.encode() not in first and secret.encode().hex().encode() not in first


def test_another_networks_spec_fails_even_if_the_proof_is_made_to_name_it(story):
    other, proof = replace(story.spec, name="another"), story.school.prove(story.early[0])
    with pytest.raises(InvalidError, match="another network"):
        check(as_json(proof), other)
    renamed = replace(proof, chain=replace(proof.chain, genesis=other.genesis.hex()))
    with pytest.raises(InvalidError, match="no validator who signed"):
        check(as_json(renamed), other)


def test_a_record_cannot_be_put_down_to_another_member(story):
    (own,) = post(story.school, [statement("ben")])
    (theirs,) = post(story.museum, [statement("ben")])
    forged = replace(story.school.prove(own), member=story.museum.prove(theirs).member)
    with pytest.raises(InvalidError, match="museum is not the member that recorded"):
        check(as_json(forged), story.spec)


def test_a_voided_erased_unknown_or_unshared_record_has_no_proof(story):
    voided, erased = post(story.school, [statement("cat"), statement("cat")])
    post(story.school, [voiding(voided, "cat")])
    story.school.erase("cat@example.org", record=erased)
    (unshared,) = post(story.museum, [statement("cat")])
    story.devnet.settle()
    for record_id in (voided, erased, unshared, str(uuid.uuid4())):
        for learner in (None, "cat@example.org"):
            with pytest.raises(NotFoundError):
                story.school.prove(record_id, learner)
    with pytest.raises(InvalidError, match="not a record's id"):
        story.school.prove("L17")


def test_a_hosted_guardian_proves_a_wards_records_and_no_others(story):
    kept, voided = post(story.museum, [statement("dan"), statement("dan")])
    post(story.museum, [voiding(voided, "dan")])
    story.parent.claim(story.museum.invite("dan@example.org").code, "Dan")
    story.devnet.settle()
    eventually(lambda: len(story.parent.records("Dan").records) == 2)
    for learner in (None, "Dan"):
        proof = story.parent.prove(kept.upper(), learner)
        assert check(as_json(proof), story.parent.chain_spec()).member == "museum"
    for client, record_id in (
        (story.parent, voided),
        (story.parent, story.late),
        (story.school, kept),
    ):
        with pytest.raises(NotFoundError):
            client.prove(record_id)


def test_an_id_that_two_members_used_needs_a_choice(story):
    twice = statement("eve")
    for client in (story.school, story.museum):
        post(client, [twice])
        story.school.claim(client.invite("eve@example.org").code, "Eve")
    eventually(lambda: len(story.school.records("Eve").records) == 2)
    with pytest.raises(ConflictError, match="museum and school"):
        story.school.prove(twice["id"])
    assert story.school.prove(twice["id"], recorder="museum").member.name == "museum"


def test_an_erasure_receipt_names_only_keys_that_the_spec_knows(solo, story):
    client = solo.client()
    post(client, [statement("fay")])
    client.wait_until_final()
    receipt, spec = client.erase("fay@example.org"), client.chain_spec()
    (confirmation,) = receipt.confirmations
    claimed = replace(receipt, confirmations=[confirmation, replace(confirmation, member="zoo")])
    checked = check(as_json(claimed), spec)
    assert (checked.confirmed, checked.unattributed) == (["school"], ["zoo"])
    for wrong in (replace(receipt, height=99), replace(receipt, confirmations=[])):
        with pytest.raises(InvalidError):
            check(as_json(wrong), spec)
    with pytest.raises(InvalidError):
        check(as_json(receipt), story.spec)


def test_bad_files_get_clear_errors(story):
    proof = as_json(story.school.prove(story.late))
    for data, message in (
        (b"", "no proof"),
        (b"[]", "no proof"),
        (b'{"a": "\xff"}', "no proof"),
        (b'{"statement": "a forged one",' + proof[1:], "twice"),
        (proof.replace(b'"version":1', b'"version":2', 1), "upgrade"),
        (b"[" * 100_000, "nested"),
    ):
        with pytest.raises(InvalidError, match=message):
            check(data, story.spec)
    with pytest.raises(TooLargeError):
        check(bytes(MAX_FILE_BYTES + 1), story.spec)
