import re
import runpy
import tomllib
from pathlib import Path

from langedu.sdk.recommenders import RECOMMENDERS


def test_the_guides_example_works_and_is_registered(tmp_path):
    guide = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL))
    (target,) = tomllib.loads(blocks["toml"])["project"]["entry-points"][RECOMMENDERS].values()
    module, name = target.split(":")
    (tmp_path / f"{module}.py").write_text(blocks["python"])
    example = runpy.run_path(tmp_path / f"{module}.py")
    example["test_the_newest_record_counts"]()
    assert name in example
