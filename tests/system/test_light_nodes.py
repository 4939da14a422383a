"""A family's light node: it keeps its own child's entries, trusts no one peer, and may sleep."""

import asyncio
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from langedu.errors import NotFoundError
from langedu.network import messages
from langedu.records.catalogue import Resource
from langedu.runtime import serving
from langedu.runtime.home import Home
from langedu.runtime.identity import open_store
from langedu_devnet.network import founders_of
from tests.harness import command, eventually, post, running, statement, traces, verify
from tests.system.rogue import rogue, soon


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    members = founders_of(["school", "venue", "community", "travel", "family"])
    members[-1] = replace(members[-1], validator=False)
    with running(tmp_path_factory.mktemp("devnet"), start=False, members=tuple(members)) as devnet:
        home = Home(Path(devnet["family"].home))
        home.write(replace(home.config(), light=True, listen=""))
        devnet.up()
        yield devnet


def count(client, learner):
    try:
        return len(client.records(learner).records)
    except NotFoundError:
        return 0


def claimed(network, child, records=3):
    school, family = network["school"].client(), network["family"].client()
    ids = post(school, [statement(child, f"lesson-{n}") for n in range(records)])
    family.claim(school.invite(f"{child}@example.org").code, child)
    eventually(lambda: count(family, child) == records)
    return school, family, ids


def bodies_about(node, learner):
    store = open_store(Home(Path(node.home)), read_only=True)
    (number,) = store.learners.named(f"{learner}@example.org")
    (folder,) = store.learners.folders_of(number)
    bodies = store.entries.bodies(store.entries.in_folder(folder)).values()
    store.close()
    return [body[-40:] for body in bodies]


def test_it_holds_its_own_learner_and_the_catalogue_and_nobody_else(network, tmp_path):
    school = network["school"].client()
    post(school, [statement("stranger") for _ in range(20)])
    school.publish([Resource("https://example.org/lesson-0", "Saying hello")])
    _, family, ids = claimed(network, "mia", records=300)
    post(school, statement("mia", "later"))
    eventually(lambda: count(family, "mia") == 301)
    eventually(lambda: "Saying hello" in {each.title for each in family.records("mia").records})
    home = network["family"].home
    assert traces(home, bodies_about(network["school"], "mia"))
    assert not traces(home, bodies_about(network["school"], "stranger"))
    assert verify(network["family"])["readable"] == 301
    proof = tmp_path / "proof.json"
    proof.write_text(command("langedu", "prove", ids[7], "--json", node=network["family"]).stdout)
    assert "school" in command("langedu", "check", proof, "--spec", f"{home}/chain.toml").stdout


def test_it_records_offline_and_catches_up(network):
    school, family, _ = claimed(network, "noa")
    validators = [node.name for node in network.nodes[:-1]]
    network.stop("family")
    post(school, statement("noa", "while-away"))
    network.settle()
    network.stop(*validators)
    network.start("family")
    post(
        family,
        statement(actor={"account": {"homePage": family.namespace().home_page, "name": "noa"}}),
    )
    assert (family.status().pending, count(family, "noa")) == (1, 4)
    network.up()
    eventually(lambda: count(family, "noa") == 5)
    family.grant("noa", "school")
    eventually(lambda: count(school, "noa@example.org") == 5)


def test_erasure_reaches_it(network):
    school, family, _ = claimed(network, "ivo")
    ciphertext = bodies_about(network["school"], "ivo")
    school.erase("ivo@example.org")
    eventually(lambda: count(family, "ivo") == 0)
    eventually(lambda: not traces(network["family"].home, ciphertext))
    assert verify(network["family"])["faults"] == []


async def test_it_notices_a_peer_that_leaves_an_entry_out(network, monkeypatch):
    school, family, _ = await asyncio.to_thread(claimed, network, "eli")
    network.stop("travel")
    listing_at = serving.listing_at
    monkeypatch.setattr(serving, "listing_at", lambda *args: listing_at(*args)[:-1])
    sent = 3

    def noticed_and_yet_complete():
        nonlocal sent
        sent += len(post(school, statement("eli")))
        eventually(lambda: count(family, "eli") == sent)
        return any("travel left" in problem for problem in family.status().problems)

    async with rogue(network["travel"]):
        await soon(noticed_and_yet_complete)
    network.up()


async def test_it_refuses_a_body_that_its_path_does_not_prove(network):
    school, family, _ = await asyncio.to_thread(claimed, network, "uma")
    network.stop("family")
    post(school, statement("uma"))
    network.settle()
    network.stop("community", "travel")

    def forging(node):
        bodies = node._server._bodies
        node._server._bodies = lambda *args: messages.Bodies(
            [(position, body + b"!", path) for position, body, path in bodies(*args).bodies]
        )

    network.stop("school", "venue")
    async with rogue(network["community"], forging), rogue(network["travel"], forging):
        await asyncio.to_thread(network.start, "family")
        await soon(lambda: "is forged" in network["family"].log.read_text())
        assert await asyncio.to_thread(count, family, "uma") == 3
        await asyncio.to_thread(network.start, "school")
        await soon(lambda: count(family, "uma") == 4)
    network.up()


def test_it_recovers_from_its_key_file(network):
    _, family, _ = claimed(network, "ada")
    post(family, statement("at-home"))
    network.settle()
    network.stop("family")
    home = Path(network["family"].home)
    for path in [*home.glob("*.db*")]:
        path.unlink()
    shutil.rmtree(home / "held")
    network.up()
    eventually(lambda: count(family, "ada@example.org") == 3)
    assert count(family, "at-home@example.org") == 1
