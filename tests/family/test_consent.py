"""Invitations, guardians, grants and names."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from langedu.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    UnauthenticatedError,
)
from langedu.ledger.entries import label_of
from langedu.runtime.history import StoredHistory
from langedu.sdk.client import Client
from tests.family.world import PASSWORD, ids, knows, mail, notices, record, seen, together
from tests.harness import all_statements, command, command_json, eventually, post, statement, traces


def named(client, name, source=""):
    """A statement about a learner with one of the client's short names."""
    home_page = client.namespace(source).home_page
    return statement(actor={"account": {"homePage": home_page, "name": name}})


def test_an_invitation_works_once_and_a_new_one_ends_the_old(world):
    made = record(world.school, "ada", 2)
    old, new = (world.school.invite(mail("ada"), days=3) for _ in range(2))
    assert abs(new.expires - datetime.now(UTC) - timedelta(days=3)) < timedelta(minutes=10)
    world.settle()
    for code in (old.code, new.code[:-3], "not a code"):
        with pytest.raises(InvalidError):
            world.family.claim(code, "Ada")
    assert not knows(world.family, "Ada")

    world.family.claim(new.code.upper(), "Ada")
    eventually(lambda: ids(world.family, "Ada") == sorted(made))
    for client in (world.family, world.community):
        with pytest.raises(InvalidError, match="invitation"):
            client.claim(new.code, "Again")
    with pytest.raises(ConflictError, match="detach"):
        world.school.invite(mail("ada"))


def test_a_claim_right_after_the_invitation_works_on_a_node_that_lags(world):
    record(world.school, "abe")
    with world.down("family"):
        code = world.school.invite(mail("abe")).code
    world.family.claim(code, "Abe")
    eventually(lambda: seen(world.family, "Abe") == {"school": 1})


def test_a_wrong_claim_is_detached_with_notice(world):
    world.child("bo", guardian=world.community)
    world.community.grant("Bo", "venue")
    eventually(lambda: seen(world.venue, mail("bo")))
    with pytest.raises(ForbiddenError):
        world.venue.detach(mail("bo"))

    command("langedu", "detach", mail("bo"), "--yes", node=world.devnet["school"])
    record(world.school, "bo")
    world.family.claim(world.school.invite(mail("bo")).code, "Bo")
    eventually(lambda: seen(world.family, "Bo") == {"school": 3})
    world.settle()
    told = command_json("langedu", "guardian", "notices", node=world.devnet["community"])
    assert told["notices"][0]["text"] == "school took its records out of the guardians' care"
    for name in ("community", "venue"):
        assert not any(knows(getattr(world, name), each) for each in ("Bo", mail("bo")))
        assert not world.opened(name, mail("bo"))


def test_guardians_are_added_removed_and_replaced(world):
    world.child("cy")
    family, other = world.devnet["family"], world.community.wards()
    command("langedu", "guardian", "add", "Cy", other.card, node=family)
    eventually(lambda: seen(world.community, mail("cy")) == {"school": 2})
    world.community.grant(mail("cy"), "venue")
    world.community.revoke(mail("cy"), "venue")
    world.settle()
    assert "venue was granted the records" in notices(world.family)

    command("langedu", "guardian", "remove", "Cy", other.account, node=family)
    record(world.school, "cy")
    world.settle()
    assert not knows(world.community, mail("cy"))
    assert not world.opened("community", mail("cy"))
    with pytest.raises(InvalidError, match="guardian"):
        world.family.remove_guardian("Cy", world.family.wards().account)

    adult = world.guest("cy-at-eighteen")
    command("langedu", "guardian", "transfer", "Cy", adult.wards().card, "--yes", node=family)
    world.settle()
    (ward,) = adult.wards().learners
    assert seen(adult, ward.learner) == {"school": 3}
    assert not knows(world.family, "Cy")
    assert not world.opened("family", mail("cy"))

    heard = notices(world.family), notices(world.community)
    assert "you stopped being a guardian" in heard[0][:2]
    adult.grant(ward.learner, "venue")
    world.settle()
    assert (notices(world.family), notices(world.community)) == heard


def test_only_a_guardian_grants_and_a_grantee_erases_nothing(world):
    made = world.child("di", school=1, venue=2)
    world.family.grant("Di", "community", recorders=("venue",))
    eventually(lambda: seen(world.community, mail("di")) == {"venue": 2})
    assert not world.opened("community", made["school"][0])
    card = world.community.wards().card
    for client in (world.school, world.community):
        for refused in (
            lambda c: c.grant(mail("di"), "community"),
            lambda c: c.revoke(mail("di"), "community"),
            lambda c: c.add_guardian(mail("di"), card),
        ):
            with pytest.raises(ForbiddenError):
                refused(client)
    for arguments in ({}, {"recorder": "venue"}, {"record": made["venue"][0]}):
        with pytest.raises(ForbiddenError):
            world.community.erase(mail("di"), **arguments)
    with pytest.raises(ForbiddenError):
        world.community.invite(mail("di"))

    world.family.grant("Di", "community", recorders=("school",))
    eventually(lambda: seen(world.community, mail("di")) == {"school": 1})
    assert not world.opened("community", made["venue"][0])
    assert seen(world.family, "Di") == {"school": 1, "venue": 2}


def test_a_grant_falls_due_on_an_idle_network_and_leaves_no_row(world):
    def rows():
        with world.store("community") as store:
            tables = ("records", "tags", "nicknames")
            return [store.db.value(f"SELECT count(*) FROM {table}") for table in tables]

    world.child("ed")
    world.settle()
    before = rows()
    world.family.grant("Ed", "community")
    eventually(lambda: seen(world.community, mail("ed")))
    world.community.add_name(mail("ed"), "Eddie")
    with pytest.raises(InvalidError):
        world.family.grant("Ed", "community", until=datetime.now(UTC) - timedelta(minutes=1))

    def grant_briefly():
        # A loaded machine may take longer to agree than the grant lasts.
        with suppress(InvalidError):
            return world.family.grant("Ed", "community", datetime.now(UTC) + timedelta(seconds=2))
        return None

    eventually(grant_briefly)
    eventually(lambda: not knows(world.community, "Eddie"))
    assert rows() == before
    assert not world.opened("community", mail("ed"))
    world.settle()
    assert world.family.consent("Ed").grants == []


def test_keys_reach_those_who_were_away(world):
    world.child("flo")
    guest = world.guest("flo-parent")
    world.child("fay", guardian=guest)
    with world.down("school"):
        world.family.grant("Flo", "venue")
        guest.grant("Fay", "venue")
        for name in ("flo", "fay"):
            eventually(lambda name=name: seen(world.venue, mail(name)) == {"school": 2})

    world.family.add_guardian("Flo", world.community.wards().card)
    with world.down("family"):
        world.community.revoke(mail("flo"), "venue")
        record(world.school, "flo", 3)
        world.settle()
    eventually(lambda: seen(world.family, "Flo") == {"school": 5})


def test_home_records_are_granted_and_erased_with_the_rest(world):
    post(world.family, [named(world.family, "Gus")])
    record(world.school, "gus")
    world.family.claim(world.school.invite(mail("gus")).code, "Gus")
    world.child("gil", school=1)
    for name in ("Gus", "Gil"):
        world.family.grant(name, "venue")
        post(world.family, [named(world.family, name)])
    eventually(lambda: seen(world.venue, mail("gus")) == {"school": 1, "family": 2})
    eventually(lambda: seen(world.venue, mail("gil")) == {"school": 1, "family": 1})
    for name in ("Gus", "Gil"):
        world.erase(world.family, name)
        assert not knows(world.venue, name)
        assert not world.opened("family", name)


def test_a_host_sees_nothing_of_its_guests(world):
    host = world.devnet["community"]
    command("langedu", "guardian", "host", "hal-parent", node=host, stdin=f"{PASSWORD}\n")
    guest, neighbour = Client(host.url, "hal-parent", PASSWORD), world.guest("hal-neighbour")
    made = world.child("hal", guardian=guest, school=2, venue=1)
    guest.add_name("Hal", "Henry")
    guest.grant("Henry", "school")
    eventually(lambda: seen(world.school, mail("hal")) == {"school": 2, "venue": 1})

    heights = range(1, world.settle()["community"].height + 1)
    with world.reader("community") as store:
        history = list(StoredHistory(store).records())
    blocks = [world.community.block(height) for height in heights]
    assert mail("hal") not in repr((history, blocks, all_statements(world.community)))
    assert not world.opened("community", mail("hal"))
    assert (neighbour.wards().learners, notices(neighbour)) == ([], [])
    for client in (world.community, neighbour):
        for name in ("Hal", mail("hal"), guest.wards().account):
            with pytest.raises(NotFoundError):
                client.records(name)
    record(world.community, "host-pupil")
    for refused in (guest.records, guest.consent, guest.erase):
        with pytest.raises(NotFoundError):
            refused(mail("host-pupil"))
    for refused in (guest.blocks, guest.members, guest.retention, lambda: guest.recommend("Hal")):
        with pytest.raises(ForbiddenError):
            refused()
    assert guest.http.get("/xapi/statements").status_code == 403

    guest.erase("Hal", record=made["venue"][0])
    assert seen(guest, "Hal") == {"school": 2}
    _, wallet = guests_wallet(world, "hal-parent")
    world.erase(guest, "Hal")
    assert not knows(guest, "Henry")
    assert not knows(world.school, mail("hal"))
    assert traces(host.home, [wallet, b"Henry", b"hal-parent"]) == []


def guests_wallet(world, username):
    with world.store("community") as store:
        return store.guests.get(username)


def test_a_guest_changes_password_and_nobody_takes_their_place(world):
    guest, host = world.guest("ivy-parent"), world.devnet["community"]
    world.child("ivy", guardian=guest)
    with pytest.raises(ConflictError):
        world.community.host_guardian("IVY-parent", "another password")
    with pytest.raises(InvalidError):
        guest.change_password("short")
    with pytest.raises(InvalidError):
        guest.add_name("Ivy", "learner:1")
    _, wallet = guests_wallet(world, "ivy-parent")
    command("langedu", "guardian", "password", env=guest.environment(), stdin="a better password\n")
    assert traces(host.home, [wallet]) == []
    with pytest.raises(UnauthenticatedError):
        guest.wards()
    assert seen(Client(host.url, "ivy-parent", "a better password"), "Ivy") == {"school": 2}


def test_an_alias_joins_two_names_but_never_two_families_children(world):
    world.child("jo")
    world.child("kit", venue=1)
    record(world.school, "jo.new")
    command("langedu", "alias", mail("jo"), mail("jo.new"), node=world.devnet["school"])
    assert ids(world.school, mail("jo")) == ids(world.school, mail("jo.new"))
    world.family.claim(world.school.invite(mail("jo")).code, "Jo")
    eventually(lambda: seen(world.family, "Jo") == {"school": 3})

    world.family.grant("Kit", "school")
    eventually(lambda: seen(world.school, mail("kit")))
    for client, learner, name in (
        (world.school, mail("jo"), mail("kit")),
        (world.school, mail("kit"), mail("jo")),
        (world.family, "Jo", "Kit"),
    ):
        with pytest.raises(InvalidError, match="another learner"):
            client.add_name(learner, name)
    record(world.venue, "kat")
    with pytest.raises(InvalidError, match="another guardian"):
        world.school.claim(world.venue.invite(mail("kat")).code, mail("jo"))


def test_a_recorder_cannot_take_over_the_name_that_a_family_uses(world):
    world.child("lea")
    post(world.venue, [named(world.venue, "Lea")])
    world.family.claim(world.venue.invite("Lea").code, "Leo")
    eventually(lambda: seen(world.family, "Leo") == {"venue": 1})
    assert seen(world.family, "Lea") == {"school": 2}


def test_a_name_that_fits_two_changes_nothing(world):
    school = world.school
    moodle, canvas = post(school, [named(school, "17", source) for source in ("moodle", "canvas")])
    other = record(school, "max")
    for refused in (school.invite, school.erase, lambda name: school.add_name(mail("max"), name)):
        with pytest.raises(ConflictError, match=r"fits 2 learners.*moodle.*canvas"):
            refused("17")
    school.erase("17", source="moodle")
    assert ids(school, "17") == [canvas]

    (alone,) = post(school, [named(school, "18", "moodle")])
    school.add_name("17", "18", source="canvas")
    assert ids(school, "17") == [canvas]
    assert [each.id for each in school.records("18", "moodle").records] == [alone]
    assert ids(school, mail("max")) == other
    assert moodle not in repr(all_statements(school))


def test_a_group_record_cannot_be_invited_by_its_number(world):
    (joint,) = post(world.school, [together("ned", "nia")])
    (body,) = world.opened("school", joint)
    with world.store("school") as store:
        number = store.folders.find(label_of(body).folder).id
    with pytest.raises(NotFoundError):
        world.school.invite(f"learner:{number}")
