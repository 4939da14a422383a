"""Members come, go and change keys, by the validators' vote."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event

import pytest
from msgspec.structs import replace

from langedu.errors import InvalidError, UnavailableError
from langedu.network.endpoints import split_endpoint
from langedu.runtime.home import Home
from tests.family.world import ids, mail, record, seen
from tests.harness import command, command_json, eventually, ports, traces, verify


def member(world, name, *arguments, **options):
    home = world.devnet[name].home
    return command_json("langedu-node", "member", *arguments, "--home", home, **options)


def enact(world, proposal, voters):
    status = proposal["status"]
    for voter in voters:
        assert status == "open"
        status = getattr(world, voter).vote(proposal["id"]).status
    assert status == "enacted"


def initialise(home, name, role, http, listen, *options):
    where = ("--home", home.path, "--http", http, "--listen", listen)
    command("langedu-node", "init", "--name", name, "--role", role, *where, *options)
    return home


def status_of(node):
    """None while the node starts anew under another identity."""
    with suppress(UnavailableError), node.client() as client:
        return client.status()
    return None


def log_says(node, words):
    return eventually(lambda: words in node.log.read_text())


@contextmanager
def under_load(world, learner):
    """Record all the while, and check that each acknowledged record is final once."""
    done, made = Event(), []

    def write():
        with world.devnet["school"].client() as client:
            while not done.wait(0.1):
                made.extend(record(client, learner, 3))

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            yield
        finally:
            done.set()
        writing.result()
    world.school.wait_until_final()
    assert ids(world.school, mail(learner)) == sorted(made)
    assert len(world.opened("school", mail(learner))) == len(made)


def test_a_vote_counts_once_and_only_the_proposer_cancels(world):
    proposal = member(world, "school", "propose", "demote", "venue")
    assert proposal["outlook"].startswith("3 validator(s), 3 needed")
    assert world.school.vote(proposal["id"]).approvals == ["school"]
    with pytest.raises(InvalidError):
        world.family.cancel_proposal(proposal["id"])
    assert world.school.cancel_proposal(proposal["id"]).status == "cancelled"
    for number in (proposal["id"], 999):
        with pytest.raises(InvalidError):
            world.family.vote(number)
    assert world.family.members().proposals == []


def test_a_stolen_key_is_replaced_and_every_record_stays_readable(world):
    world.child("ola", school=1, venue=2)
    unclaimed = record(world.venue, "oz")
    world.family.grant("Ola", "venue")
    eventually(lambda: len(seen(world.venue, mail("ola"))) == 2)
    stolen = set(world.opened("venue", "@example.org").values())

    proposal = member(
        world, "school", "propose", "keys", member(world, "venue", "new-key")["member_file"]
    )
    enact(world, proposal, ["family", "community"])
    world.devnet.stop("venue")
    world.devnet.up()
    eventually(lambda: not world.venue.status().problems)
    later = [*record(world.venue, "ola"), *record(world.school, "ola"), *record(world.venue, "oz")]
    world.settle()
    eventually(lambda: seen(world.venue, mail("ola")) == {"school": 2, "venue": 3})
    assert seen(world.family, "Ola") == {"school": 2, "venue": 3}
    assert ids(world.venue, mail("oz")) == sorted([*unclaimed, later[-1]])
    assert stolen.isdisjoint(key for each in later for key in world.opened("venue", each).values())


def test_a_member_that_lost_its_key_gets_claimed_records_back_from_the_guardians(world):
    devnet = world.devnet
    made = world.child("pia", community=2, school=1)
    world.family.grant("Pia", "community")
    world.settle()
    config = world.home("community").config()
    devnet.stop("community")
    home = Home(devnet.folder / "community-anew")
    initialise(home, "community", "community", config.http, config.listen, "--founder")
    enact(world, member(world, "school", "propose", "keys", home.member_file), ["family", "venue"])
    school, network = world.home("school"), devnet.folder / "network.toml"
    eventually(lambda: home.member().account in {each.account for each in school.network().members})
    command("langedu-node", "network-file", network, "--home", school.path)
    command("langedu-node", "join", network, "--home", home.path)
    devnet.nodes.remove(devnet["community"])
    node = devnet.adopt(home)
    world.community = node.client()
    devnet.up()
    eventually(lambda: (status := status_of(node)) and status.member)
    expected = sorted([*made["community"], *made["school"]])
    eventually(lambda: ids(world.community, mail("pia")) == expected)
    record(world.community, "pia")
    eventually(lambda: seen(world.family, "Pia") == {"community": 3, "school": 1})


def test_a_plaintext_peer_and_one_with_another_genesis_are_refused(world):
    devnet, home = world.devnet, world.home("family")
    address = split_endpoint(world.home("school").config().listen)
    with socket.create_connection(address, timeout=60) as plain:
        plain.sendall(b"\x13/multistream/1.0.0\n\x11/plaintext/2.0.0\n")
        plain.shutdown(socket.SHUT_WR)
        log_says(devnet["school"], "it does not speak /noise")

    world.settle()
    devnet.stop("family")
    elsewhere = devnet.folder / "family-elsewhere"
    shutil.copytree(home.path, elsewhere, ignore=shutil.ignore_patterns("chain.db*"))
    Home(elsewhere).write(replace(home.spec(), name="another network"))
    devnet["family"].home = str(elsewhere)
    devnet.start("family")
    eventually(lambda: any("another genesis" in each for each in world.family.status().problems))
    assert (world.family.status().height, world.family.status().peers) == (0, 0)
    log_says(devnet["school"], "another genesis")
    devnet.stop("family")
    devnet["family"].home = str(home.path)
    devnet.start("family")


def test_a_fifth_node_joins_after_an_erasure_and_another_is_voted_out(world):
    devnet = world.devnet
    world.child("quin", school=20)
    secrets = world.secrets("school", mail("quin"))
    world.family.erase("Quin")
    world.child("rae")
    world.child("rex", school=1, venue=1)
    world.family.grant("Rae", "venue")
    home, spec = Home(devnet.folder / "library"), world.home("school").path / "chain.toml"
    addresses = (f"127.0.0.1:{port}" for port in ports(2))
    initialise(home, "library", "public-place", *addresses, "--spec", spec)
    library = devnet.adopt(home)
    devnet.start("library")
    log_says(devnet["school"], "it is not a member")
    assert library.client().status().height == 0

    with under_load(world, "sam"):
        proposal = member(world, "school", "propose", "admit", home.member_file)
        assert member(world, "family", "vote", proposal["id"])["approvals"] == ["school", "family"]
        enact(world, proposal, ["venue"])
        eventually(lambda: (status := status_of(library)) and status.member == "library")
        enact(world, member(world, "school", "propose", "promote", "library"), ["family", "venue"])
        eventually(lambda: library.client().status().validator)
        removal = member(world, "school", "propose", "remove", "venue")
        world.library = library.client()
        enact(world, removal, ["family", "community", "library"])
    assert verify(library)["erased"] >= 20
    assert traces(home.path, secrets) == []

    listed = member(world, "library", "list")["members"]
    assert [each["name"] for each in listed] == ["school", "family", "community", "library"]
    eventually(lambda: (status := status_of(devnet["venue"])) and status.peers == 0)
    assert world.school.status().peers <= 3
    # Of four validators, these three are a quorum only if the newcomer votes.
    devnet.stop("venue", "community")
    record(world.school, "rae")
    eventually(lambda: seen(world.family, "Rae") == {"school": 3})
    assert "library" in world.school.block(world.school.status().height).signers
    assert world.family.erase("Rex").erased == (
        "all that school recorded of the learner, but part of what venue recorded of the learner; "
        "venue has left the network, so its own copy stays, and on other nodes its sealed group "
        "records and any that nobody claimed"
    )


def test_the_last_validator_cannot_leave(solo):
    for leave in (
        solo.client().propose_removal,
        lambda m: solo.client().propose_validator(m, False),
    ):
        with pytest.raises(InvalidError, match="validator"):
            leave("school")
    assert solo.client().status().validator
