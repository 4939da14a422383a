import asyncio
import json
import os
import sys
from pathlib import Path

import psutil
import pytest

from langedu.errors import ConflictError, InvalidError, NotFoundError, UnavailableError
from langedu.runtime.plugins.host import Limits, PluginError, PluginHost
from tests.plugins.stand_ins import FAULTS, FIRST_FAULTY_LEARNER, SECRET, WAITING_LEARNER

MODULE = "tests.plugins.stand_ins"
FACTORY = f"{MODULE}:FileHistory"
EAGER = {"settle_seconds": 0.01, "fitting_share": 1}


def install(folder, package, **plugins):
    info = folder / f"{package}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    lines = "".join(f"{name} = {target}\n" for name, target in plugins.items())
    (info / "entry_points.txt").write_text(f"[langedu.recommenders]\n{lines}")


def record(folder, *rows):
    (folder / "new.json").write_text(json.dumps(rows))
    (folder / "new.json").replace(folder / "events.json")


def pids(folder, stage):
    return [int(path.suffix[1:]) for path in folder.glob(f"{stage}.*")]


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def facts(host, learner=1):
    return json.loads((await host.recommend("steered", learner, 1, False))[0].reason)


def info(host):
    return next(plugin for plugin in host.describe() if plugin.name == "steered")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    install(
        tmp_path,
        "made_up",
        steered=f"{MODULE}:Steered",
        stuck=f"{MODULE}:Stuck",
        broken="absent:Plugin",
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{Path(__file__).parents[2]}")
    record(tmp_path, (1, "urn:a"))
    return tmp_path


@pytest.fixture
async def start(folder):
    hosts = []

    def start(**limits):
        hosts.append(PluginHost(FACTORY, lambda: bytes(folder), Limits(**limits)))
        return hosts[-1]

    yield start
    for host in hosts:
        await host.close()
    assert not any(map(running, pids(folder, "fit")))


async def test_answers_are_titled_cut_and_filtered_against_the_live_history(start, folder):
    host = start()
    answer = await host.recommend("steered", 1, 2, False)
    assert [(each.resource, each.title) for each in answer] == [("urn:a", "A"), ("urn:b", "B")]
    record(folder, (1, "urn:a"), (1, "urn:b"), (2, "urn:x"))
    assert [each.title for each in await host.recommend("steered", 1, 9, True)] == ["C", "X"]
    assert len(pids(folder, "fit")) == 1


async def test_the_default_plugin_runs_in_a_worker(start):
    answer = await start().recommend("hybrid", 1, 10, False)
    assert [each.title for each in answer] == ["B", "C"]


async def test_nothing_runs_until_a_plugin_is_used(start):
    before = psutil.Process().children()
    host = start(**EAGER)
    host.data_changed()
    host.forget()
    await asyncio.sleep(0.05)
    assert set(psutil.Process().children()) <= set(before)
    assert (info(host).state, info(host).height, info(host).package) == ("idle", None, "made_up")


async def test_bad_requests_are_explained(start, folder):
    install(folder, "rival", stuck="rival:Plugin")
    host = start()
    with pytest.raises(NotFoundError, match="Installed: broken, hybrid"):
        await host.train("hybird")
    with pytest.raises(ConflictError, match="rival:Plugin"):
        await host.train("stuck")
    with pytest.raises(InvalidError, match="1 to 1000"):
        await host.recommend("steered", 1, 0, False)
    with pytest.raises(PluginError, match="No module named 'absent'"):
        await host.train("broken")


async def test_secrets_and_prints_stay_where_they_belong(start, folder, monkeypatch, capfd):
    monkeypatch.setenv("LANGEDU_PASSWORD", "made up")
    worker = psutil.Process((await facts(start()))["pid"])
    assert str(folder) not in " ".join(worker.cmdline())
    assert "LANGEDU_PASSWORD" not in worker.environ()
    assert SECRET not in "".join(capfd.readouterr())


async def test_rubbish_gets_a_clear_error_and_the_same_worker_carries_on(start):
    host = start()
    worker = (await facts(host))["pid"]
    for fault, message in {
        "raises": r"raised ValueError at stand_ins.py, line \d+\. ",
        "none": "returned a NoneType, not a list",
        "strings": "str in place of a Recommendation",
        "nan": "not a finite number",
        "no reason": "reason that is not 1 to 1000",
        "long reason": "reason that is not 1 to 1000",
        "unknown": "neither the catalogue nor the history",
    }.items():
        with pytest.raises(PluginError, match=message):
            await facts(host, FIRST_FAULTY_LEARNER + list(FAULTS).index(fault))
    assert (await facts(host))["pid"] == worker


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("hangs", "took longer than 3 seconds"),
        ("exits", "exited"),
        ("crashes", "crashed"),
        ("garbles", "cannot be read"),
        ("floods", "an answer of over"),
    ],
)
async def test_a_fatal_fault_fails_only_its_own_request(start, fault, message):
    host = start(answer_seconds=3 if fault == "hangs" else 60)
    worker = (await facts(host))["pid"]
    faulty = asyncio.create_task(facts(host, FIRST_FAULTY_LEARNER + list(FAULTS).index(fault)))
    behind = asyncio.create_task(facts(host))
    with pytest.raises(PluginError, match=message):
        await faulty
    assert (await behind)["pid"] != worker
    await until(lambda: not running(worker))


async def test_a_fit_that_hangs_is_stopped(start):
    with pytest.raises(PluginError, match="took longer than 1 seconds"):
        await start(fit_seconds=1).train("stuck")


async def test_a_failed_fit_is_not_repeated_for_every_request(start, folder):
    host = start(fitting_share=1e-4)
    (folder / "fault").write_text("raises")
    for _ in range(3):
        with pytest.raises(PluginError, match="raised ValueError"):
            await facts(host)
    assert (info(host).state, len(pids(folder, "fit"))) == ("failed", 1)
    (folder / "fault").unlink()
    await host.train("steered")
    assert (info(host).state, info(host).error) == ("serving", None)


async def test_a_failed_refit_leaves_the_old_model_serving(start, folder):
    host = start()
    before = await facts(host)
    (folder / "fault").write_text("exits")
    with pytest.raises(PluginError, match="exited"):
        await host.train("steered")
    assert await facts(host) == before
    assert "exited" in info(host).error


async def test_the_old_model_serves_during_one_background_refit(start, folder):
    host = start(**EAGER)
    old = await facts(host)
    (folder / "hold-fit").touch()
    record(folder, (1, "urn:a"), (2, "urn:b"))
    for _ in range(100):
        host.data_changed()
    await until(lambda: len(pids(folder, "fit")) == 2)
    assert (await facts(host), info(host).state) == (old, "refitting")
    (folder / "hold-fit").unlink()
    await until(lambda: info(host).height == 2 and not running(old["pid"]))
    new = await facts(host)
    assert (new["rows"], info(host).state, len(pids(folder, "fit"))) == (2, "serving", 2)
    assert new["fit_nice"] == min(old["fit_nice"] + 10, 19)
    assert new["nice"] == old["nice"] or sys.platform != "linux"


async def test_train_is_not_satisfied_by_a_fit_that_began_earlier(start, folder):
    host = start()
    (folder / "hold-fit").touch()
    first = asyncio.create_task(host.train("steered"))
    await until(lambda: pids(folder, "fit"))
    record(folder, (1, "urn:a"), (2, "urn:b"))
    later = asyncio.gather(host.train("steered"), host.train("steered"))
    (folder / "hold-fit").unlink()
    assert [each.height for each in (await first, *await later)] == [1, 2, 2]
    assert (await first).peak_memory_bytes > 2**20
    assert len(pids(folder, "fit")) == 2


@pytest.mark.parametrize("stage", ["fit", "recommend"])
async def test_forgetting_kills_at_once_and_answers_from_a_fresh_fit(start, folder, stage):
    host = start(answer_seconds=90)
    (folder / f"hold-{stage}").touch()
    request = asyncio.create_task(facts(host, WAITING_LEARNER))
    await until(lambda: pids(folder, stage))
    record(folder)
    host.forget()
    assert not any(map(running, pids(folder, stage)))
    (folder / f"hold-{stage}").unlink()
    assert (await request)["rows"] == 0


async def test_a_refit_follows_forgetting_unasked(start):
    host = start(**EAGER)
    await host.train("steered")
    host.forget()
    assert info(host).height is None
    await until(lambda: info(host).state == "serving")


async def test_the_queue_is_bounded_and_a_cancelled_request_disturbs_no_other(start, folder):
    host = start(waiting=2, answer_seconds=90)
    (folder / "hold-recommend").touch()
    cancelled = asyncio.create_task(facts(host, WAITING_LEARNER))
    await until(lambda: pids(folder, "recommend"))
    behind = asyncio.create_task(host.recommend("steered", 1, 3, False))
    await asyncio.sleep(0)
    with pytest.raises(UnavailableError, match="busy"):
        await facts(host)
    cancelled.cancel()
    (folder / "hold-recommend").unlink()
    assert len(await behind) == 3


async def test_closing_releases_those_who_wait(start, folder):
    host = start()
    request = asyncio.create_task(host.train("stuck"))
    await until(lambda: pids(folder, "fit"))
    await host.close()
    with pytest.raises(UnavailableError, match="stopping"):
        await request


NODE = f"""
import sys, uvloop
from langedu.runtime.plugins.host import PluginHost

async def main():
    host = PluginHost({FACTORY!r}, sys.argv[1].encode)
    await host.recommend("steered", 1, 1, True)
    host.forget()
    await host.recommend("steered", 1, 1, True)
    print("numpy" in sys.modules, {MODULE!r} in sys.modules, flush=True)
    await host.train("stuck")

uvloop.run(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a worker stuck in native code")
async def test_a_node_imports_no_plugin_and_takes_its_workers_with_it_when_killed(folder):
    node = await asyncio.create_subprocess_exec(
        sys.executable, "-c", NODE, folder, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert await node.stdout.readline() == b"False False\n"
        await until(lambda: len(pids(folder, "fit")) == 3)
    finally:
        node.kill()
        await node.wait()
    await until(lambda: not any(map(running, pids(folder, "fit") + pids(folder, "child"))))
