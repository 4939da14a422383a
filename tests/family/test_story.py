"""One child from first record to erasure, through the real commands, and what is left after."""

import json
import random
from collections import Counter

from langedu.runtime.history import StoredHistory
from langedu_devnet import course
from tests.family.world import World, ids, knows, mail, pieces, record, seen, together
from tests.harness import all_statements, command, command_json, eventually, post, statement, traces

AT_SCHOOL, AT_VENUE, AT_HOME = course.CHILD, "visitor-quillfeather", "Miaowbelle"
DIARY = "wrote about the axolotl"


def suggested(client):
    client.train()
    return [each.resource for each in client.recommend(AT_SCHOOL, k=3).recommendations]


def fitted_to(client):
    return max(each.height or 0 for each in client.plugins().plugins)


def interleave(world):
    """Other learners' records between the child's, of many sizes, so that SQLite splits pages."""
    chance = random.Random(3)
    for _ in range(6):
        for client, name in ((world.school, "ermintrude"), (world.venue, "ermintrude.v")):
            learners = chance.choices([name, "other-1", "other-2", "other-3"], k=80)
            post(client, [diary(each, chance.choice([1, 5, 40, 300])) for each in learners])
        record(world.community, "other-4", 20)


def diary(learner, length):
    text = DIARY if learner.startswith("ermintrude") else "wrote about the weather"
    return statement(learner, verb="logged-in", result={"response": text * length})


def shown(world, name):
    """All that a member's xAPI, blocks and plugins are given."""
    client = getattr(world, name)
    blocks = [client.block(h, limit=1000) for h in range(1, client.status().height + 1)]
    with world.store(name) as store:
        indexed = [each.statement for each in store.queries.open(store.queries.in_folders(None))]
    with world.reader(name) as store:
        history = list(StoredHistory(store).records())
    return repr((all_statements(client), blocks, indexed, history))


def test_the_family_sees_one_history_shares_it_and_erases_it_without_trace(devnet, tmp_path):
    world = World(devnet)
    school, family, venue = (devnet[name] for name in ("school", "family", "venue"))
    catalogue, graph = course.write_catalogue(tmp_path)
    marks = course.write_class(tmp_path / "class.csv")
    visit = course.write_visit(tmp_path / "visit.csv", AT_VENUE, ("animals", "safari"), 10)
    command("langedu", "catalogue", "import", catalogue, "--graph", graph, node=school)
    stored = command_json("langedu", "import", marks, node=school)["stored"]
    command("langedu", "import", visit, node=venue)
    for node, name in ((school, AT_SCHOOL), (venue, AT_VENUE)):
        code = command_json("langedu", "invite", name, node=node)["code"]
        command("langedu", "claim", code, "--name", AT_HOME, node=family)
    world.settle()
    records = command_json("langedu", "records", AT_HOME, node=family)["records"]
    assert [each["member"] for each in records] == 5 * ["school"] + 2 * ["venue"]

    before = suggested(world.school)
    command("langedu", "grant", AT_HOME, "school", "--from", "venue", node=family)
    eventually(lambda: seen(world.school, AT_SCHOOL) == {"school": 5, "venue": 2})
    assert suggested(world.school) != before
    assert AT_VENUE in shown(world, "school")
    assert AT_VENUE not in json.dumps(all_statements(world.school))

    command("langedu", "revoke", AT_HOME, "school", node=family)
    later = course.write_visit(tmp_path / "later.csv", AT_VENUE, ("habitats",), 20)
    command("langedu", "import", later, node=venue)
    world.settle()
    assert seen(world.family, AT_HOME) == {"school": 5, "venue": 3}
    assert seen(world.school, AT_SCHOOL) == {"school": 5}
    # Without training first: the model that saw the venue's records must be gone.
    assert [r.resource for r in world.school.recommend(AT_SCHOOL, k=3).recommendations] == before
    for outsider in ("school", "community"):
        client = getattr(world, outsider)
        assert not knows(client, AT_VENUE)
        assert not client.recommend(AT_VENUE).known
        assert AT_VENUE not in shown(world, outsider)
        assert not world.opened(outsider, AT_VENUE)

    interleave(world)
    world.school.add_name(AT_SCHOOL, mail("ermintrude"))
    world.family.claim(world.venue.invite(mail("ermintrude.v")).code, AT_HOME)
    post(world.school, [together("ermintrude", "other-1")])
    world.settle()
    names = (f'"{AT_SCHOOL}"', AT_VENUE, "ermintrude")
    secrets = {s for node in ("school", "venue") for n in names for s in world.secrets(node, n)}
    bodies = [*world.opened("school", DIARY), *world.opened("venue", DIARY)]
    assert len(bodies) > 200
    found = Counter(needle for _, needle in traces(devnet["community"].home, pieces(bodies)))
    assert len(found) > 0.9 * len(pieces(bodies)), "the search must be able to find them"
    others = ids(world.venue, mail("other-1"))

    old_model = world.school.train().height

    receipt = command_json("langedu", "erase", AT_HOME, "--yes", node=family)
    assert len(receipt["confirmations"]) + len(receipt["awaited"]) == 4
    world.confirmed(receipt["height"], receipt["awaited"])
    assert fitted_to(world.school) != old_model
    needles = [*secrets, *(text.encode() for text in (*names, AT_HOME, DIARY))]
    assert traces(devnet.folder, needles) == []
    for client in (world.school, world.family, world.venue):
        assert not any(knows(client, name) for name in (AT_SCHOOL, AT_VENUE, AT_HOME))
    assert ids(world.venue, mail("other-1")) == others

    eventually(lambda: fitted_to(world.school) >= receipt["height"])

    again = command_json("langedu", "import", marks, node=school)
    assert (again["stored"], again["skipped"]) == (0, stored)
    assert not knows(world.school, AT_SCHOOL)
    assert not world.school.recommend(AT_SCHOOL).known
    devnet.down()
    assert traces(devnet.folder, needles) == []
    world.check_stores()
