import msgspec
import pytest
from msgspec.structs import replace

from langedu.errors import InvalidError
from langedu.ledger import sealing
from langedu.ledger.batches import Batch, BatchHeader, check_entries, check_signature
from langedu.ledger.blocks import decode_block, encode_block
from langedu.ledger.entries import commitment_of, new_folder, positions_of
from langedu.ledger.members import ValidatorSet
from langedu.ledger.votes import VoteKind
from tests.ledger.samples import FOLDER_KEY, KEYS, ROSTER, SPEC, batch, block, certificate, record
from tests.proofs.independent import Verifier

MAGIC = SPEC.magic_number


def other(value):
    return value + 1 if isinstance(value, int) else bytes(len(value) - 1) + b"\1"


def test_a_batch_checks_with_or_without_its_bodies():
    whole = batch(1)
    commitments = check_entries(whole).commitments
    assert commitments == list(map(commitment_of, whole.entries))
    erased = Batch(whole.header, [whole.entries[0], *commitments[1:]])
    assert check_entries(erased).commitments == commitments
    assert BatchHeader.from_leaf(whole.header.leaf) == whole.header


@pytest.mark.parametrize("field", BatchHeader.__struct_fields__)
def test_a_batchs_signature_covers_each_field(field):
    header = batch(1).header
    check_signature(header, SPEC.genesis, ROSTER)
    with pytest.raises(InvalidError, match="not signed"):
        changed = replace(header, **{field: other(getattr(header, field))})
        check_signature(changed, SPEC.genesis, ROSTER)


def test_a_batch_is_for_one_chain():
    with pytest.raises(InvalidError, match="not signed"):
        check_signature(batch(1).header, bytes(32), ROSTER)


BAD_BATCHES = [
    ("another member's positions", batch(1, first=positions_of(2).start)),
    ("another member's positions", batch(1, first=positions_of(1).stop - 1)),
    ("do not match", replace(batch(1), entries=batch(1).entries)),
    ("do not match", replace(batch(1), entries=[])),
    ("misstates its size", batch(1, size=1)),
    ("wrote into a folder of member 2", batch(1, [record(2)])),
    ("wrote into a folder of member 2", batch(1, [sealing.publish(b"", 2)])),
    ("cut short", batch(1, [record(1)[:60]])),
    ("malformed", batch(1, [bytes(32) + b"\x09" + record(1)[33:]])),
    ("malformed", batch(1, [bytes(32) + b"\x02" + record(1)[33:70]])),
    ("malformed", batch(1, [sealing.seal_record(b"", new_folder(1), 2**63, FOLDER_KEY)])),
]


@pytest.mark.parametrize(("reason", "bad"), BAD_BATCHES)
def test_a_bad_batch_is_refused(reason, bad):
    with pytest.raises(InvalidError, match=reason):
        check_entries(bad)


def test_an_envelope_may_be_for_anyones_folder():
    recipient = bytes(KEYS[3].encryption.public_key)
    envelope = sealing.seal_envelope(FOLDER_KEY, new_folder(2), 0, recipient)
    assert check_entries(batch(1, [envelope])).entries == [envelope]


def test_a_block_round_trips_and_is_as_the_protocol_page_says():
    made = block()
    data = encode_block(made, MAGIC)
    assert decode_block(data, MAGIC) == made
    entries = Verifier(msgspec.toml.encode(SPEC).decode()).first_block(data)
    assert entries == [entry for each in made.activities for entry in each.entries]


def test_a_badly_framed_block_is_refused():
    data = encode_block(block(), MAGIC)
    for reason, bad in (
        ("magic number", b"ELSE" + data[4:]),
        ("magic number", data[:7]),
        ("claims", data[:-1]),
        ("claims", data + b"\0"),
        ("malformed", MAGIC + (len(data) - 7).to_bytes(4) + data[8:] + b"\0"),
        ("activity count", encode_block(replace(block(), activity_count=5), MAGIC)),
    ):
        with pytest.raises(InvalidError, match=reason):
            decode_block(bad, MAGIC)


def test_a_header_hash_covers_each_field():
    header = block().header
    fields = header.__struct_fields__
    hashes = {replace(header, **{each: other(getattr(header, each))}).hash for each in fields}
    assert len(hashes - {header.hash}) == len(fields)


def test_a_certificate_takes_a_quorum_of_distinct_validators_precommits():
    header = block().header
    good = certificate(header)
    good.check(SPEC.genesis, ROSTER.validators, 1, header.hash)
    for reason, bad in (
        ("needs 3", certificate(header, (1, 2))),
        ("repeats", certificate(header, (1, 2, 2))),
        ("member 5 is no validator", certificate(header, (1, 2, 5))),
        ("no validator who signed", certificate(header, kind=VoteKind.PREVOTE)),
        ("no validator who signed", certificate(replace(header, time_ms=2))),
        ("no validator who signed", replace(good, round=1)),
    ):
        with pytest.raises(InvalidError, match=reason):
            bad.check(SPEC.genesis, ROSTER.validators, 1, header.hash)


def test_two_quorums_share_an_honest_validator_and_the_honest_are_a_quorum():
    for size in range(1, 100):
        validators = ValidatorSet((member, bytes(32)) for member in range(size))
        assert 2 * validators.quorum - size > validators.tolerated
        assert size - validators.tolerated >= validators.quorum
