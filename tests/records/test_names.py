import msgspec
import pytest

from langedu.records.catalogue import Item, Link, Resource
from langedu.records.importing import Rejected, read_catalogue
from langedu.records.names import Namespace, agent_key, short_name, source_of
from langedu.records.statements import Account, Agent
from tests.records.samples import SCHOOL, only, outcomes

SHORT = ["510", "Unit:1", "level:Beginner", "C_course-v1:X+1", "a/b|c %20?", "第一课"]
GLOBAL = ["https://example.org/a?b|c", "a://b/c|d", "course-v1:X+1+2", "uuid://7d4f", "urn:isbn:1"]


@pytest.mark.parametrize("name", SHORT)
def test_a_short_name_belongs_to_its_source_and_comes_back_as_written(name):
    space = Namespace("test", "St Mary's", "term 1/2")
    assert space.resource(name) != SCHOOL.resource(name)
    for term in (space.resource(name), agent_key(space.agent(name))):
        assert (short_name(term), source_of(term)) == (name, "term 1/2")


@pytest.mark.parametrize("iri", GLOBAL)
def test_an_iri_is_global(iri):
    assert (SCHOOL.resource(iri), short_name(iri), source_of(iri)) == (iri, iri, "")


def test_an_address_is_an_mbox():
    assert SCHOOL.agent("ann@example.org") == Agent(mbox="mailto:ann@example.org")
    assert short_name("mailto:ann@example.org") == "ann@example.org"


def test_no_two_identifiers_share_a_key():
    agents = [
        Agent(account=Account("a:b|c", "d")),
        Agent(account=Account("a:b", "c|d")),
        Agent(account=Account("a:b\\!c", "d")),
        Agent(openid="a:b|c|d"),
        Agent(mbox="mailto:a@b"),
        Agent(openid="mailto:a@b"),
        Agent(openid="openid:mailto:a@b"),
        Agent(mbox_sha1sum="a" * 40),
        Agent(openid="sha1:" + "a" * 40),
    ]
    assert len(set(map(agent_key, agents))) == len(agents)


def test_a_row_of_units_is_no_resource(tmp_path):
    (path := tmp_path / "resources.csv").write_text("id,title,duration\n-,,s\n510,Verbs,60\n")
    units, resource = read_catalogue(path, None, SCHOOL)
    assert (units.line, units.field, resource.title) == (2, "resource", "Verbs")


@pytest.mark.parametrize("name", ["510\0", "\x1b[31m510"])
def test_an_invisible_character_makes_no_second_resource(file, name):
    (row,) = only(Rejected, outcomes(file, f"learner,resource\nL1,{name}\n", encoding="utf-8"))
    assert (row.line, row.field) == (2, "resource")


def test_a_catalogue_is_read_and_travels(tmp_path):
    resources, graph = tmp_path / "resources.csv", tmp_path / "graph.csv"
    resources.write_text(f"ID;Title;Tags;Reading Level\n510;Verbs;a| b;A1\n511;{'x' * 3000};;\n")
    graph.write_text("head,relation,tail\n510,level,level:Beginner\n510,,511\n")
    resource, too_long, link, empty = read_catalogue(resources, graph, SCHOOL)
    assert resource == Resource(
        SCHOOL.resource("510"), "Verbs", "", ("a", "b"), {"reading_level": "A1"}
    )
    assert link == Link(resource.id, "level", SCHOOL.resource("level:Beginner"))
    assert isinstance(too_long, Rejected)
    assert [(each.line, each.field) for each in (too_long, empty)] == [
        (3, "title"),
        (3, "relation"),
    ]
    items = [resource, link]
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(items), type=list[Item]) == items
