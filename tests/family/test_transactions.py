"""What a member gets by signing Consent's calls itself, past the API's own checks."""

import secrets
import time

import pytest
from msgspec.structs import replace

from langedu.errors import InvalidError
from langedu.evm import consent
from langedu.evm.transactions import account_of, sign_transaction
from langedu.runtime.family.codes import Invitation, from_text, to_text
from tests.family.world import knows, mail, record, seen
from tests.harness import eventually


def succeeds(world, name, call):
    """Send the call with the member's own key, and say how its receipt turned out."""

    def rpc(method, *params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return getattr(world, name).http.post("/rpc", json=request).json()["result"]

    home = world.home(name)
    key, chain_id = home.keys().node_keys.account, home.spec().chain_id
    nonce = int(rpc("eth_getTransactionCount", f"0x{account_of(key).hex()}", "latest"), 16)
    raw = sign_transaction(key, chain_id, nonce, call.to, call.data, 1_000_000)
    sent = rpc("eth_sendRawTransaction", f"0x{raw.hex()}")
    return eventually(lambda: rpc("eth_getTransactionReceipt", sent))["status"] == "0x1"


def invited(world, member, learner):
    recorder = getattr(world, member)
    record(recorder, learner, 2)
    return from_text(recorder.invite(mail(learner)).code, Invitation)


def test_nobody_grants_claims_or_erases_what_is_not_theirs(world):
    invitation, own = invited(world, "school", "tam"), invited(world, "venue", "tod")
    (folder,), keys = invitation.folders, world.home("venue").keys().node_keys
    card = consent.Guardian(account_of(keys.account), bytes(keys.encryption.public_key))
    forged = consent.new_learner(card.account)
    signature = consent.sign_claim(own.key, own.chain_id, folder, forged, card)
    assert not succeeds(world, "venue", consent.claim(folder, forged, card[1], signature))

    world.family.claim(to_text(invitation), "Tam")
    world.settle()
    with world.store("venue") as store:
        found = store.folders.find(folder)
        positions = store.entries.in_folder(found)
    for call in (
        consent.grant(found.learner, 3),
        consent.add_guardian(found.learner, card),
        consent.detach(folder),
        consent.erase_learner(found.learner),
        consent.erase_folder(folder),
        consent.erase_records(folder, positions),
    ):
        assert not succeeds(world, "venue", call)
    # The contract cannot tell whose positions these are, so the validators must.
    assert succeeds(world, "venue", consent.erase_records(own.folders[0], positions))
    world.settle()
    assert seen(world.family, "Tam") == seen(world.school, mail("tam")) == {"school": 2}
    assert not world.opened("venue", mail("tam"))


def test_an_invitation_expires(world):
    """The command's shortest is a day, so the recorder registers a briefer one itself."""
    first, key = invited(world, "school", "uma"), secrets.token_bytes(32)

    def invite_briefly():
        expiry = int(time.time()) + 2
        call = consent.invite(first.folders[0], account_of(key), expiry)
        return succeeds(world, "school", call) and expiry

    expiry = eventually(invite_briefly)
    eventually(lambda: time.time() > expiry)
    with pytest.raises(InvalidError, match="invitation"):
        world.family.claim(to_text(replace(first, key=key)), "Uma")
    assert not knows(world.family, "Uma")
    world.family.claim(world.school.invite(mail("uma")).code, "Uma")
    eventually(lambda: seen(world.family, "Uma") == {"school": 2})
