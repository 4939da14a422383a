"""The demo, run from a wheel outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_the_demo_runs_from_a_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    program = (
        "import sys, langedu, langedu_devnet.cli as cli;"
        "assert 'installed' in langedu.__file__ and 'installed' in cli.__file__; cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "demo", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "installed")},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert set(result["nodes"]) == {"family", "school", "venue", "community"}
    assert len({node["header_hash"] for node in result["nodes"].values()}) == 1
    assert all(each["reason"] for each in result["recommendations"])
    assert len(result["recommendations"]) == 5
