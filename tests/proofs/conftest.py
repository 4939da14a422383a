"""One network with a past, shared by the tests here. They add to it, and undo nothing."""

from contextlib import suppress
from types import SimpleNamespace

import msgspec
import pytest

from langedu.errors import UnavailableError
from langedu.ledger.members import Role
from langedu.ledger.spec import Founder
from langedu.runtime.founding import create_home, rotate_key
from langedu.runtime.home import Config, Home
from langedu.sdk.client import Client
from tests.harness import eventually, ports, post, running, statement

PASSWORD = "a made-up password"


def enact(proposal, seconder=None):
    if seconder:
        eventually(lambda: seconder.members().proposals)
        proposal = seconder.vote(proposal.id)
    assert proposal.status == "enacted"


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """A school founds it, and admits a museum, which replaces its key and votes for a while."""
    folder = tmp_path_factory.mktemp("story")
    with running(folder, "school") as devnet:
        school = devnet["school"].client()
        spec = school.chain_spec()
        early = post(school, [statement("ana", f"early-{n}") for n in range(5)])

        home, museum = admit(devnet, "museum", Role.VENUE)
        post(museum, [statement("ida", "minerals")])
        first_transcript = museum.transcript("ida@example.org")
        devnet.settle()

        devnet.stop("museum")
        rotate_key(home)
        enact(school.propose_keys(home.member()))
        catch_up(devnet, "museum", school.status().height)
        enact(school.propose_validator("museum", True))
        (visit,) = post(museum, [statement("ana", "fossils")])
        devnet.settle()
        enact(school.propose_validator("museum", False), museum)
        (late,) = post(school, [statement("ana", "late")])
        devnet.settle()

        school.claim(school.invite("ana@example.org").code, "Ana")
        school.claim(museum.invite("ana@example.org").code, "Ana")
        eventually(lambda: len(school.records("Ana").records) == 7)
        school.host_guardian("parent", PASSWORD)
        (spec_file := folder / "chain.toml").write_bytes(msgspec.toml.encode(spec))
        yield SimpleNamespace(
            devnet=devnet,
            spec=spec,
            spec_file=spec_file,
            school=school,
            museum=museum,
            parent=Client(school.url, "parent", PASSWORD),
            early=early,
            visit=visit,
            late=late,
            first_transcript=first_transcript,
        )


def catch_up(devnet, name, height):
    """A node starts anew on reaching the block that admits it, or replaces its key."""
    devnet.start(name)

    def is_there():
        with suppress(UnavailableError):
            return devnet[name].client().status().height >= height

    eventually(is_there)
    devnet.stop(name)
    devnet.start(name)


def admit(devnet, name, role, *, light=False):
    """Have the school, as the one validator, admit a member."""
    school, home = devnet["school"].client(), Home(devnet.folder / name)
    http, listen = (f"127.0.0.1:{port}" for port in ports(2))
    listen = "" if light else listen
    joiner = Founder(name, role, validator=False, endpoint=listen)
    joiner = create_home(home, joiner, Config(http=http, listen=listen, light=light))
    home.write(school.chain_spec())
    enact(school.propose_admission(joiner))
    client = devnet.adopt(home).client()
    catch_up(devnet, name, school.status().height)
    return home, client
