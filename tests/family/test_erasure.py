"""Erasure of a learner, a folder, a record or a catalogue entry, its receipts, and retention."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from langedu.errors import NotFoundError
from langedu.ledger.signing import Purpose, is_signed
from langedu.records.catalogue import Link, Resource
from tests.family.world import ids, knows, mail, notices, pieces, record, seen, together, voiding
from tests.harness import command, command_json, eventually, post, statement, traces


def send_again(client, statements):
    return client.import_statements([msgspec.Raw(msgspec.json.encode(s)) for s in statements])


def aged(days, made):
    return made | {"timestamp": (datetime.now(UTC) - timedelta(days=days)).isoformat()}


def test_a_guardian_erases_one_folder_and_a_recorder_only_its_own(world):
    world.child("ann", school=1, venue=2, community=3)
    secrets = world.secrets("venue", mail("ann"))
    family = world.devnet["family"]
    refusal = command("langedu", "erase", "Ann", node=family, ok=False)
    assert "--yes" in refusal.stderr
    receipt = command_json("langedu", "erase", "Ann", "--from", "venue", "--yes", node=family)
    assert receipt["erased"] == "all that venue recorded of the learner"
    assert traces(world.devnet.folder, secrets) == []
    assert seen(world.family, "Ann") == {"school": 1, "community": 3}

    world.family.grant("Ann", "school")
    eventually(lambda: len(seen(world.school, mail("ann"))) == 2)
    assert world.school.erase(mail("ann")).erased == (
        "all that school recorded of the learner, "
        "but none of what community recorded of the learner"
    )
    assert seen(world.family, "Ann") == seen(world.school, mail("ann")) == {"community": 3}
    assert notices(world.family)[0] == "all that school recorded was erased"


def test_one_record_is_erased_by_either_and_is_not_imported_again(world):
    statements = [statement("ben", f"lesson-{n}") for n in range(3)]
    first, second, kept = post(world.school, statements)
    world.family.claim(world.school.invite(mail("ben")).code, "Ben")
    eventually(lambda: len(ids(world.family, "Ben")) == 3)
    bodies = [*world.opened("school", first), *world.opened("school", second)]
    family = world.devnet["family"]
    receipt = command_json("langedu", "erase", "Ben", "--record", first, "--yes", node=family)
    assert (
        receipt["erased"] == world.school.erase(mail("ben"), record=second).erased == "one record"
    )
    assert ids(world.family, "Ben") == ids(world.school, mail("ben")) == [kept]
    assert (len(bodies), traces(world.devnet.folder, pieces(bodies))) == (2, [])
    with pytest.raises(NotFoundError):
        world.family.erase("Ben", record=first)
    again = send_again(world.school, statements)
    assert (again.stored, again.repeated, again.erased) == (0, 1, 2)


def test_a_record_that_is_not_final_is_erased_once_it_is(world):
    kept = record(world.school, "cal")
    with ThreadPoolExecutor(1) as pool:
        with world.frozen("venue", "community"):
            (unwanted,) = record(world.school, "cal")
            erasing = pool.submit(
                world.devnet["school"].client().erase, mail("cal"), None, unwanted
            )
            assert world.school.status().pending == 1
            assert not erasing.done()
        assert erasing.result().erased == "one record"
    assert ids(world.school, mail("cal")) == kept


def test_a_group_record_is_never_shared_and_goes_with_any_of_its_learners(world):
    made = world.child("dee", school=1)
    own = record(world.school, "dan")
    (joint,) = post(world.school, [together("dee", "dan")])
    world.family.grant("Dee", "venue")
    eventually(lambda: ids(world.venue, mail("dee")) == made["school"])
    assert ids(world.family, "Dee") == made["school"]
    assert ids(world.school, mail("dan")) == sorted([*own, joint])
    secrets = world.secrets("school", joint)

    world.erase(world.family, "Dee")
    assert traces(world.devnet.folder, secrets) == []
    assert ids(world.school, mail("dan")) == own


def test_a_learner_who_is_only_ever_in_groups_can_be_claimed_and_erased(world):
    _, kept = post(world.school, [together("eve", "eli"), together("eli", "ezra")])
    world.school.erase(mail("eve"))
    assert ids(world.school, mail("eli")) == [kept]
    world.family.claim(world.school.invite(mail("eli")).code, "Eli")
    world.erase(world.family, "Eli")
    assert ids(world.school, mail("ezra")) == []


def test_a_voided_record_and_its_voiding_are_shared_and_erased_together(world):
    first, second, kept = world.child("fin", school=3)["school"]
    voids = post(world.school, [voiding(first), voiding(second)])
    eventually(lambda: ids(world.family, "Fin") == sorted([kept, *voids]))
    assert world.family.erase("Fin", record=voids[0]).erased == "2 records"
    assert world.school.erase(mail("fin"), record=second).erased == "2 records"
    assert ids(world.family, "Fin") == ids(world.school, mail("fin")) == [kept]

    (void,) = post(world.school, [voiding(kept)])
    world.erase(world.family, "Fin")
    assert not world.opened("school", void)


def test_erasing_during_a_stream_of_records_loses_and_doubles_no_other(world):
    world.child("gia")
    writer, kept, doomed = world.devnet["school"].client(), [], []
    doomed += post(writer, [together("gia", "gar")])
    with ThreadPoolExecutor(1) as pool:
        erasing = pool.submit(world.family.erase, "Gia")
        while not erasing.done():
            *about_gia, other = post(
                writer, [statement("gia"), together("gia", "gar"), statement("gar")]
            )
            kept.append(other)
            # What was acknowledged while her first folder stood must go with it.
            with suppress(NotFoundError):
                doomed += about_gia if writer.consent(mail("gia")).guardians else []
        erasing.result()
    world.settle()
    assert set(doomed).isdisjoint([*ids(writer, mail("gia")), *ids(writer, mail("gar"))])
    assert [each for each in ids(writer, mail("gar")) if each in kept] == sorted(kept)


def test_a_receipt_names_who_has_not_confirmed_until_they_have(world):
    world.child("hugo")
    secrets, family = world.secrets("school", mail("hugo")), world.devnet["family"]
    with world.down("community"):
        said = command("langedu", "erase", "Hugo", "--yes", node=family).stdout
        assert "Not yet confirmed: community" in said
    height = int(said.split()[-1])
    eventually(lambda: not world.family.erasure_receipt(height).awaited)
    assert traces(world.devnet.folder, secrets) == []
    receipt = command_json("langedu", "receipt", height, node=family)
    signed = (height, bytes.fromhex(receipt["header_hash"]))
    genesis = world.home("family").spec().genesis
    assert [
        each["member"]
        for each in receipt["confirmations"]
        for key, signature in [map(bytes.fromhex, (each["signing_key"], each["signature"]))]
        if is_signed(key, signature, Purpose.ERASURE, genesis, signed)
    ] == ["school", "family", "venue", "community"]
    command("langedu", "receipt", 10**9, node=family, ok=False)


def test_only_its_publisher_erases_a_resource_with_its_versions_and_links(world):
    gone, kept = "https://example.org/withdrawn", "https://example.org/kept"
    world.school.publish([Resource(gone, "First wording"), Resource(kept, "Stays in print")])
    world.school.publish([Resource(gone, "Second wording"), Link(kept, "precedes", gone)])
    world.settle()
    with pytest.raises(NotFoundError):
        world.venue.unpublish([gone])
    receipt = command_json(
        "langedu", "catalogue", "erase", gone, "--yes", node=world.devnet["school"]
    )
    assert receipt["erased"] == "3 catalogue entries"
    assert traces(world.devnet.folder, [gone.encode(), b"First wording"]) == []
    with world.store("venue") as store:
        assert store.catalogue.items() == [Resource(kept, "Stays in print")]


def test_retention_counts_first_and_then_erases_only_what_is_old(world):
    venue, node = world.venue, world.devnet["venue"]
    old = [aged(400, statement(name)) for name in ("ida", "ike", "ira", "isa")]
    old.append(aged(400, together("ida", "ina")))
    post(venue, old)
    young, joint = post(venue, [aged(300, statement("ida")), together("ira", "ivo")])
    elsewhere = post(world.school, [aged(400, statement("isa"))])
    for recorder in (venue, world.school):
        world.family.claim(recorder.invite(mail("isa")).code, "Isa")
    world.family.grant("Isa", "venue")
    world.settle()
    dry_run = command_json("langedu", "retention", 365, "--dry-run", node=node)
    assert (dry_run, venue.retention().days) == ({"days": 365, "due": 5}, None)
    command("langedu", "retention", 365, node=node, ok=False)
    assert len(ids(venue, mail("ida"))) == 3

    command("langedu", "retention", 365, "--yes", node=node)
    eventually(lambda: venue.retention().due == 0 and not knows(venue, mail("ike")))
    eventually(lambda: not knows(venue, mail("ina")))
    world.settle()
    assert (ids(venue, mail("ida")), ids(venue, mail("ira"))) == ([young], [joint])
    assert ids(world.family, "Isa") == elsewhere
    assert send_again(venue, old).erased == 5
    assert command_json("langedu", "retention", "off", "--dry-run", node=node)["days"] is None
    assert venue.retention().days == 365
    assert command_json("langedu", "retention", "off", node=node)["days"] is None
