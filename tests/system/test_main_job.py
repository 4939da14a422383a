"""Records in, one chain, recommendations out: through the commands, on real nodes."""

import csv
import gzip

import pytest

from langedu.errors import UnavailableError
from tests.harness import command, command_json, eventually, post, running, statement, verify
from tests.runtime.test_plugin_host import install

PLUGINS = """
import os
from langedu.sdk import Recommendation

class Latest:
    def fit(self, history):
        self.members = {record.member for record in history.records()}

    def recommend(self, history, request):
        if request.k == 13:
            os._exit(1)
        seen = history.interactions(request.learner)
        latest = seen.resources[seen.resource[-1]]
        return [Recommendation(latest, 1.0, f"recorded by {' '.join(self.members)}")]
"""


def test_real_courses_become_final_everywhere_and_only_the_recorder_reads_them(shared_data, devnet):
    folder, school = shared_data / "learning" / "mars_en", devnet["school"]
    with gzip.open(folder / "activities.csv.gz", "rt") as file:
        rows = len(list(csv.DictReader(file)))
    catalogue = (folder / "resources.csv.gz", "--graph", folder / "graph.csv.gz")
    command("langedu", "catalogue", "import", *catalogue, node=school)
    for stored in (rows, 0):
        tally = command_json("langedu", "import", folder / "activities.csv.gz", node=school)
        assert (tally["stored"], tally["skipped"], tally["rejected"]) == (stored, rows - stored, 0)
    devnet.settle()
    assert [verify(node)["readable"] for node in devnet.nodes] == [rows, 0, 0, 0]
    assert len(command_json("langedu", "recommend", "L0", node=school)["recommendations"]) == 10
    assert (
        "no learner" in command("langedu", "records", "L0", node=devnet["venue"], ok=False).stderr
    )


def test_a_faulty_plugin_fails_its_request_and_the_node_goes_on(tmp_path, monkeypatch):
    (tmp_path / "latest.py").write_text(PLUGINS)
    install(tmp_path, "latest", latest="latest:Latest")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with running(tmp_path / "devnet", "school") as devnet:
        school = devnet["school"].client()

        def recommended(k=1):
            (only,) = school.recommend("ana@example.org", k, "latest").recommendations
            return only.resource, only.reason

        post(school, statement("ana", "first"))
        assert recommended() == ("https://example.org/first", "recorded by school")
        with pytest.raises(UnavailableError, match="exited"):
            recommended(k=13)
        post(school, statement("ana", "second"))
        school.wait_until_final()
        assert recommended()[0] == "https://example.org/second"


def test_two_schools_short_names_stay_apart(tmp_path):
    (tmp_path / "marks.csv").write_text("learner,resource\nL1,510\n")
    with running(tmp_path / "devnet", "school,school") as devnet:
        for node in devnet.nodes:
            (tmp_path / "lessons.csv").write_text(
                f"resource,title\n510,{node.name} a\n511,{node.name} b\n"
            )
            command("langedu", "catalogue", "import", tmp_path / "lessons.csv", node=node)
        second = devnet["school2"]
        command("langedu", "import", tmp_path / "marks.csv", node=second)
        devnet.settle()
        answer = second.client().recommend("L1", unseen=True).recommendations
        theirs = devnet["school"].client().namespace().resource
    assert {each.title: each.resource for each in answer} == {
        "school2 b": "511",
        "school a": theirs("510"),
        "school b": theirs("511"),
    }


def test_a_lone_validator_that_restarts_before_the_vote_can_still_replace_its_key(tmp_path):
    with running(tmp_path, "school") as devnet:
        school, home = devnet["school"].client(), devnet["school"].home
        post(school, statement())
        command("langedu-node", "member", "new-key", "--home", home)
        devnet.stop("school")
        devnet.up()
        before = school.members().members[0].account
        command("langedu-node", "member", "propose", "keys", f"{home}/member.toml", "--home", home)
        eventually(lambda: devnet["school"].log.read_text().count("serving") == 3)
        post(school, statement())
        school.wait_until_final()
        assert school.members().members[0].account != before
        assert verify(devnet["school"])["readable"] == 2


def test_a_tool_watches_the_node_only_with_that_scope(solo):
    operator = solo.client()
    for scope, expected in (("statements/write", 403), ("monitor", 200)):
        tool = operator.add_tool(scope.replace("/", "-"), [scope])
        for path in ("/api/status", "/metrics"):
            answer = operator.http.get(path, auth=(tool.username, tool.password))
            assert answer.status_code == expected
