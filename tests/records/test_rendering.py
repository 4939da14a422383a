import json

import msgspec
import pytest

from langedu.records.parsing import Version, parse_statement
from langedu.records.rendering import Languages, reduce_to_ids


@pytest.mark.parametrize(
    ("header", "chosen"),
    [
        ("", "de"),
        ("fr", "fr-CA"),
        ("EN-gb, fr", "en-GB"),
        ("en;q=0.2, fr;q=0.9", "fr-CA"),
        ("en-US", "en-GB"),
        ("*, de;q=0", "en-GB"),
        ("ja, ;;q=, fr;q=x", "de"),
    ],
)
def test_the_best_language_is_chosen(header, chosen):
    assert Languages(header).choose({"de": "", "en-GB": "", "fr-CA": ""}) == {chosen: ""}


def test_ids_keep_members_only_where_nothing_else_identifies_a_group():
    def event(extra):
        person = {"mbox": "mailto:ana@example.org"} | extra({"name": "Ana"})
        team = {"objectType": "Group", "mbox": "mailto:a@example.org"} | extra({"member": [person]})
        lesson = {"id": "a:lesson"} | extra({"definition": {"type": "a:type"}})
        inner = {
            "actor": {"objectType": "Group", "member": [person]},
            "verb": {"id": "a:did"} | extra({"display": {"en": "did"}}),
            "object": lesson,
            "context": {"team": team, "contextActivities": {"parent": [lesson]}},
        }
        return inner | {"object": {"objectType": "SubStatement", **inner}}

    statement = parse_statement(json.dumps(event(lambda more: more)).encode(), Version.V1)
    reduce_to_ids(statement)
    assert msgspec.to_builtins(statement) == event(lambda _: {})
