"""Wrong claims, requests that cross, and answers that get lost."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from msgspec.structs import replace

from langedu.errors import InvalidError
from langedu.runtime.family.codes import Invitation, from_text, to_text
from tests.family.world import ids, knows, mail, record, seen, voiding
from tests.harness import all_statements, eventually, post, statement


def test_a_wrong_claim_never_joins_a_recorders_own_learners(world):
    school, family = world.school, world.family
    world.child("al", school=1, venue=1)
    family.grant("Al", "school")
    eventually(lambda: seen(school, mail("al")) == {"school": 1, "venue": 1})
    right = [each.id for each in school.records(mail("al")).records if each.member == "school"]
    wrong = record(school, "alf", 2)
    family.claim(school.invite(mail("alf")).code, "Al")
    eventually(lambda: seen(family, "Al") == {"school": 3, "venue": 1})
    world.settle()
    assert (ids(school, mail("al")), ids(school, mail("alf"))) == (right, sorted(wrong))

    school.detach(mail("alf"))
    eventually(lambda: seen(family, "Al") == seen(school, mail("al")) == {"school": 1, "venue": 1})
    family.claim(school.invite(mail("alf")).code, "Al")
    world.settle()
    world.erase(school, mail("alf"))
    assert seen(family, "Al") == seen(school, mail("al")) == {"school": 1, "venue": 1}


def test_a_repeated_claim_only_names_a_nameless_ward(world):
    for name, guardian in (("bea", world.family), ("bel", world.guest("bel-parent"))):
        record(world.school, name)
        code = world.school.invite(mail(name)).code
        guardian.claim(code)
        guardian.claim(code, name.title())
        eventually(lambda g=guardian, name=name: seen(g, name.title()) == {"school": 1})
        for again in (name.title(), "Other", None):
            with pytest.raises(InvalidError, match=f"already claimed.*{name.title()}"):
                guardian.claim(code, again)


def test_a_claim_waits_for_the_block_that_its_code_names(world):
    record(world.school, "cal")
    invitation = from_text(world.school.invite(mail("cal")).code, Invitation)
    height = world.settle()["family"].height
    assert 0 < invitation.height <= height
    with ThreadPoolExecutor(1) as pool:
        claiming = pool.submit(world.family.claim, to_text(replace(invitation, height=height + 2)))
        eventually(lambda: record(world.school, "cal") and claiming.done())
        claiming.result()
    claimed = next(h for h in count(height + 1) if world.family.block(h).transaction_count)
    assert claimed > height + 2


def test_an_alias_ends_invitations_that_two_families_could_claim(world):
    school = world.school
    codes = [record(school, name) and school.invite(mail(name)).code for name in ("dan", "don")]
    assert "invite the guardian again" in school.add_name(mail("dan"), mail("don")).message
    world.settle()
    for code in codes:
        with pytest.raises(InvalidError, match="invitation"):
            world.family.claim(code, "Dan")
    code = school.invite(mail("dan")).code
    school.add_name(mail("dan"), "Danny")
    world.family.claim(code, "Dan")
    eventually(lambda: seen(world.family, "Dan") == {"school": 2})


def test_a_detachments_notice_names_the_child_until_they_are_erased(world):
    for name, guardian in (("eda", world.family), ("eno", world.guest("eno-parent"))):
        world.child(name, guardian=guardian)
        world.school.detach(mail(name))
        world.settle()
        assert guardian.notices().notices[0].learner == name.title()
        assert not knows(guardian, name.title())
        world.erase(world.school, mail(name))
        assert name.title() not in {each.learner for each in guardian.notices().notices}


def test_losing_a_guardian_shows_the_grants_that_stand(world):
    world.child("fia")
    family, other = world.family, world.community.wards()
    family.add_guardian("Fia", other.card)
    family.grant("Fia", "venue")
    assert family.remove_guardian("Fia", other.account).message.endswith("revokes them: venue")
    assert family.add_guardian("Fia", other.card, sole=True).message.endswith("them: venue")


def test_a_record_stays_voided_when_its_early_voiding_is_erased(world):
    target = statement("gwen")
    post(world.school, [voiding(target["id"], "gwens-teacher")])
    post(world.school, [target])
    world.erase(world.school, mail("gwens-teacher"))
    assert ids(world.school, mail("gwen")) == []
    assert target["id"] not in repr(all_statements(world.school))


def test_a_record_that_arrives_voided_is_shown_to_no_guardian_and_erased_with_the_child(world):
    target, other = statement("gil", result={"response": "a wrong mark"}), statement("gil")
    post(world.school, [voiding(target["id"], "gils-teacher")])
    post(world.school, [target, other])
    world.family.claim(world.school.invite(mail("gil")).code, "Gil")
    assert eventually(lambda: ids(world.family, "Gil")) == [other["id"]]
    by_id = {"voidedStatementId": target["id"]}
    assert world.school.http.get("/xapi/statements", params=by_id).status_code == 200
    world.erase(world.family, "Gil")
    assert world.school.http.get("/xapi/statements", params=by_id).status_code == 404


def test_a_revocation_queues_behind_the_grant_that_it_ends(world):
    def waiting():
        asked = ["eth_getTransactionCount", account]
        return int(rpc(*asked, "pending"), 16) - int(rpc(*asked, "latest"), 16)

    def rpc(method, *params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return world.family.http.post("/rpc", json=request).json()["result"]

    world.child("hana")
    account, family = world.family.wards().account, world.devnet["family"]
    with pytest.raises(InvalidError, match="venue holds no grant for Hana"):
        world.family.revoke("Hana", "venue")
    with ThreadPoolExecutor(2) as pool:
        with world.frozen("school", "community"):
            granting = pool.submit(family.client().grant, "Hana", "venue")
            eventually(waiting)
            revoking = pool.submit(family.client().revoke, "Hana", "venue")
            eventually(lambda: revoking.done() or waiting() == 2)
        granting.result()
        assert revoking.result().grants == []
    world.settle()
    assert not knows(world.venue, mail("hana"))
