"""Raw transactions on four validators."""

import secrets
from pathlib import Path

import pytest

from langedu.evm import consent
from langedu.evm.reverts import RevertedError
from langedu.evm.transactions import account_of
from langedu.runtime.home import Home
from langedu.sdk.contracts import connect, system_contracts
from tests.harness import all_statements, eventually, post, running, statement
from tests.rpc.tools import LOOP, ask, final, signed

SEND = "eth_sendRawTransaction"
ANA = "ana@example.org"


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    with running(tmp_path_factory.mktemp("four")) as network:
        yield network


def relayed(client, key):
    web3 = connect(client, key)
    client.add_account(web3.eth.default_account)
    return web3


def test_foreign_replayed_and_looping_transactions_do_not_stop_blocks(network, key):
    school, venue = network["school"].client(), network["venue"].client()
    web3 = relayed(school, key)
    relayed(venue, key)
    foreign = ask(school, SEND, signed(web3, key, chain_id=1))
    assert "is for chain 1," in foreign["error"]["message"]

    raw = signed(web3, key)
    final(web3, ask(school, SEND, raw)["result"])
    network.settle()
    for client in (school, venue):
        assert "nonce too low" in ask(client, SEND, raw)["error"]["message"]

    block_gas = web3.eth.get_block("latest").gasLimit
    looping = ask(school, SEND, signed(web3, key, None, LOOP, gas=block_gas))["result"]
    stopped = final(web3, looping)
    assert (stopped.status, stopped.gasUsed) == (0, block_gas)
    post(venue, statement("ben"))
    assert all(status.height > stopped.blockNumber for status in network.settle().values())
    assert web3.eth.get_transaction_count(web3.eth.default_account) == 2


def test_nobody_grants_claims_or_erases_what_is_not_theirs(network, key):
    school, family, venue = (network[name].client() for name in ("school", "family", "venue"))
    (record,) = post(school, statement("ana"))
    family.claim(school.invite(ANA).code, "Ana")
    post(school, statement("eva"))
    school.invite("eva@example.org")
    network.settle()
    web3 = relayed(venue, key)
    contract = system_contracts(venue, web3).consent
    (claimed,) = (event.args for event in contract.events.Claimed.get_logs(from_block=0))
    learner, folder = claimed.learner, claimed.folder
    unclaimed = contract.events.Invited.get_logs(from_block=0)[-1].args.folder
    before = contract.functions.learnerOf(learner).call()

    member_key = Home(Path(network["venue"].home)).keys().node_keys.account
    for sender in (key, member_key):
        me = consent.Guardian(account_of(sender), b"\x01" * 32)
        mine = consent.new_learner(me.account)
        signature = consent.sign_claim(
            secrets.token_bytes(32), web3.eth.chain_id, unclaimed, mine, me
        )
        for call, reason in (
            (consent.grant(learner, 3), "NotAGuardian"),
            (consent.add_guardian(learner, me), "NotAGuardian"),
            (consent.erase_learner(learner), "NotAGuardian"),
            (consent.erase_folder(folder), "NotTheirsToErase"),
            (consent.erase_records(folder, [1]), "NotTheirsToErase"),
            (consent.detach(folder), "NotTheRecorder"),
            (consent.invite(unclaimed, me.account, 2**40), "NotTheRecorder"),
            (consent.claim(unclaimed, mine, me.encryption_key, signature), "WrongSignature"),
        ):
            receipt = final(web3, ask(venue, SEND, signed(web3, sender, *call))["result"])
            assert RevertedError(bytes.fromhex(receipt.revertReason[2:])).name == reason

    network.settle()
    assert contract.functions.learnerOf(learner).call() == before
    assert record in [each["id"] for each in all_statements(school)]
    assert eventually(lambda: family.records("Ana").records)
