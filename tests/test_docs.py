"""The manual names only what exists."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_test_that_the_promises_name_exists():
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = set(re.findall(r"`([a-z]+(?:_[a-z]+){3,})`", (ROOT / "docs/promises.md").read_text()))
    assert len(named) > 40
    assert named - set(re.findall(r"def test_(\w+)", sources)) == set()


def test_every_link_leads_to_a_file_and_the_readme_lists_every_page():
    pages = list((ROOT / "docs").glob("*.md"))
    links = {
        page: [
            page.parent / link for link in re.findall(r"]\((?!http|#)([^)#]+)", page.read_text())
        ]
        for page in (ROOT / "README.md", *pages)
    }
    assert [link for each in links.values() for link in each if not link.exists()] == []
    assert set(pages) <= set(links[ROOT / "README.md"])
