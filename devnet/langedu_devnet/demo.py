"""The demo: four nodes agree on a course, a plugin recommends, and a family is in control."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langedu.cli.console import note, table
from langedu.cli.family import receipt_lines
from langedu.cli.learning import recommendation_lines
from langedu.errors import InvalidError, NotFoundError
from langedu.records.facts import facts_of
from langedu.records.importing import (
    ImportOptions,
    Notice,
    Outcome,
    Rejected,
    Row,
    read_catalogue,
    read_records,
)
from langedu.records.names import short_name
from langedu.records.parsing import load_statement
from langedu.sdk.client import Client
from langedu.sdk.uploading import Tally, Upload
from langedu_devnet import course
from langedu_devnet.network import Devnet

_SAMPLED_ROWS = 10_000
_PROBLEMS_SHOWN = 10


class Demo:
    def __init__(self, devnet: Devnet, say: Callable[..., None]) -> None:
        self._devnet = devnet
        self._say = say
        self._recorder = devnet.nodes[0].client()
        self._learners = Counter[str]()

    def tell(
        self, records: Path | None, catalogue: Path | None, graph: Path | None, learner: str | None
    ) -> dict[str, Any]:
        names = [node.name for node in self._devnet.nodes]
        self._say(f"Running {len(names)} nodes: {', '.join(names)}.")
        if records:
            return self._recommend_from(records, catalogue, graph, learner, f"{records}")
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)
            catalogue, graph = course.write_catalogue(folder)
            records = course.write_class(folder / "class.csv")
            what = "a made-up language course"
            result = self._recommend_from(records, catalogue, graph, learner or course.CHILD, what)
            if names[0] == "school" and {"family", "venue"} <= set(names):
                self._follow_one_child(folder)
        return result

    def _recommend_from(
        self,
        records: Path,
        catalogue: Path | None,
        graph: Path | None,
        learner: str | None,
        what: str,
    ) -> dict[str, Any]:
        recorder, name = self._recorder, self._devnet.nodes[0].name
        if catalogue or graph:
            upload = Upload(recorder, _reporter())
            upload.catalogue(read_catalogue(catalogue, graph, recorder.namespace()))
        tally = self._import(recorder, records)
        if not self._learners:
            raise InvalidError(f"{records} holds no valid record")
        self._say(
            f"The {name} recorded {what}: {tally.stored:,} records stored, "
            f"{tally.skipped:,} skipped, {tally.rejected:,} rejected."
        )
        statuses = self._devnet.settle(seconds=600)
        rows = ((node, s.height, f"{s.entries:,}", s.header_hash) for node, s in statuses.items())
        self._say(
            "",
            "Every node holds the same chain:",
            *table(("NODE", "HEIGHT", "ENTRIES", "HEADER HASH"), rows),
        )
        typical = self._learners.most_common()[len(self._learners) // 2][0]
        answer = recorder.recommend(learner or typical, k=5)
        learner = learner or short_name(typical)
        self._say("", f"What {learner} might learn next:", *recommendation_lines(answer))
        return {
            "imported": tally,
            "nodes": statuses,
            "learner": learner,
            "recommendations": answer.recommendations,
        }

    def _follow_one_child(self, folder: Path) -> None:
        school, venue, family = (self._devnet[n].client() for n in ("school", "venue", "family"))
        child, visitor, say = course.CHILD, "visitor-204", self._say
        if not self._can_see(school, child):
            say(
                "",
                f"An earlier demo on this devnet erased {child}, and importing did not undo that.",
            )
            return
        self._import(
            venue, course.write_visit(folder / "visit.csv", visitor, ("animals", "safari"), 10)
        )
        say(
            "",
            f"The museum (the venue) records the same child as {visitor}. The family claims both:",
        )
        family.claim(school.invite(child).code, "Mia")
        family.claim(venue.invite(visitor).code, "Mia")
        self._devnet.settle()
        history = (
            (str(r.timestamp)[:10], r.member, r.title) for r in family.records("Mia").records
        )
        say(*table(("DAY", "RECORDED BY", "LESSON"), history))

        family.grant("Mia", "school", recorders=("venue",))
        self._devnet.settle()
        say(
            "",
            "The family grants the school the venue's records.",
            f"It sees {self._can_see(school, child)},",
        )
        say("and now suggests:", *recommendation_lines(school.recommend(child, k=2)))

        family.revoke("Mia", "school")
        self._import(venue, course.write_visit(folder / "visit.csv", visitor, ("habitats",), 20))
        self._devnet.settle()
        say(
            "",
            "The family revokes, and the venue records more.",
            f"The school sees {self._can_see(school, child)};",
        )
        say(f"the family sees {self._can_see(family, 'Mia')}.")

        say("", "The family erases the child.", *receipt_lines(family.erase("Mia")))
        for who, client, name in (
            ("school", school, child),
            ("venue", venue, visitor),
            ("family", family, "Mia"),
        ):
            say(f"The {who} sees {self._can_see(client, name) or 'nothing'}.")

    def _can_see(self, client: Client, learner: str) -> str:
        try:
            counts = Counter(record.member for record in client.records(learner).records)
        except NotFoundError:
            return ""
        return " and ".join(f"{count} records by the {member}" for member, count in counts.items())

    def _import(self, client: Client, path: Path) -> Tally:
        upload = Upload(client, _reporter())
        upload.records(self._noting_learners(read_records(path, ImportOptions(client.namespace()))))
        return upload.tally

    def _noting_learners(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        for index, outcome in enumerate(outcomes):
            if isinstance(outcome, Row) and (index < _SAMPLED_ROWS or not self._learners):
                self._learners.update(facts_of(load_statement(outcome.statement)).learners[:1])
            yield outcome


def _reporter() -> Callable[[Notice | Rejected], None]:
    shown = 0

    def report(outcome: Notice | Rejected) -> None:
        nonlocal shown
        if isinstance(outcome, Rejected) and (shown := shown + 1) <= _PROBLEMS_SHOWN:
            note(f"line {outcome.line}: {outcome.field}: {outcome.reason}")

    return report
