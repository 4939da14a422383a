"""Members that record while cut off, or that send what nobody can open."""

from contextlib import closing, contextmanager

from langedu.ledger.entries import label_of
from langedu.ledger.sealing import new_key, seal_envelope, seal_record
from langedu.runtime.identity import open_store
from tests.family.world import ids, knows, mail, record, seen, together
from tests.harness import eventually, post, statement


@contextmanager
def cut_off(world, name):
    """Run a member alone, then the others without it, and then all together."""
    devnet = world.devnet
    world.settle()
    others = [node.name for node in devnet.nodes if node.name != name]

    def others_go_on():
        devnet.stop(name)
        devnet.start(*others)

    devnet.stop(*others)
    try:
        yield others_go_on
    finally:
        devnet.up()
    world.settle()


def test_a_recorder_that_was_away_obeys_what_was_decided_meanwhile(world):
    world.child("una", venue=1)
    world.child("vic", venue=1)
    world.family.grant("Una", "school")
    eventually(lambda: seen(world.school, mail("una")))
    known_keys = set(world.opened("school", mail("una")).values())
    with cut_off(world, "venue") as others_go_on:
        late = record(world.venue, "una", 3)
        dropped = [statement("vic"), together("vic", "wes")]
        post(world.venue, dropped)
        kept = record(world.venue, "wes")
        others_go_on()
        world.family.revoke("Una", "school")
        assert "venue" in world.family.erase("Vic").awaited

    eventually(lambda: seen(world.family, "Una") == {"venue": 4})
    assert not knows(world.school, mail("una"))
    sealed_under = {key for each in late for key in world.opened("venue", each).values()}
    assert (len(known_keys), len(sealed_under), known_keys & sealed_under) == (1, 1, set())
    assert ids(world.venue, mail("wes")) == kept
    post(world.venue, dropped)
    assert not knows(world.venue, mail("vic"))


def test_a_home_that_was_away_drops_its_first_records_of_an_erased_child(world):
    for name in ("xan", "yas"):
        world.child(name)
        world.family.add_guardian(name.title(), world.community.wards().card)
        world.family.add_name(name.title(), mail(f"{name}.home"))
    with cut_off(world, "family") as others_go_on:
        record(world.family, "xan.home")
        kept = record(world.family, "yas.home")
        others_go_on()
        world.community.erase(mail("xan"))
        world.community.erase(mail("yas"), recorder="school")
    eventually(lambda: not knows(world.family, mail("xan.home")))
    assert not world.opened("family", "xan.home")
    assert ids(world.family, mail("yas.home")) == kept


def test_readers_report_a_body_or_key_that_does_not_open_and_carry_on(world):
    world.child("zed", venue=1)
    ((body, key),) = world.opened("venue", mail("zed")).items()
    _, _, folder, generation = label_of(body)
    guardian = bytes(world.home("family").keys().guardian_keys.encryption.public_key)
    torn = seal_envelope(new_key(), folder, generation + 1, guardian)[:-1]
    with world.down("venue"), closing(open_store(world.home("venue"))) as store:
        bad = [
            seal_record(b"{}", folder, generation, new_key()),
            seal_record(b"no statement", folder, generation, key),
            torn,
            seal_record(b"{}", folder, generation + 1, new_key()),
        ]
        with store.db.transaction():
            store.outbox.append(bad)
    record(world.venue, "zed")
    eventually(lambda: seen(world.family, "Zed") == {"venue": 2})
    assert any("3 records" in each for each in world.family.status().problems)
    assert "cannot be opened" in world.devnet["family"].log.read_text()

    world.family.grant("Zed", "school")
    eventually(lambda: seen(world.school, mail("zed")) == {"venue": 2})
    world.erase(world.family, "Zed")
    assert not any("opened" in each for each in world.family.status().problems)
