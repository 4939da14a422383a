import re
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from langedu.errors import InvalidError
from langedu.ledger.members import Role
from langedu.ledger.spec import ChainSpec, Limits, Timeouts
from langedu.runtime.home import read_toml
from tests.ledger.samples import SPEC
from tests.proofs.independent import Verifier

ROOT = Path(__file__).parents[2]
TOML = msgspec.toml.encode(SPEC).decode()
FIRST, SECOND, *REST = SPEC.members


def test_the_bundled_specs_are_templates_with_all_eight_roles():
    specs = [read_toml(path, ChainSpec) for path in (ROOT / "chain_specs").glob("*.toml")]
    assert {member.role for spec in specs for member in spec.members} == set(Role)
    assert len(Role) == 8 and len({spec.magic for spec in specs}) == len(specs)
    for spec in specs:
        assert spec.is_template
        with pytest.raises(InvalidError, match="template"):
            _ = spec.genesis


def test_the_genesis_hash_covers_all_but_timeouts():
    changes = [
        {"name": "other"},
        {"magic": "00000000"},
        {"chain_id": 8},
        {"limits": Limits(block_gas=1)},
        {"members": (SECOND, FIRST, *REST)},
        {"members": (replace(FIRST, validator=False), SECOND, *REST)},
        {"members": (replace(FIRST, role=Role.TRAVEL), SECOND, *REST)},
        {"members": (replace(FIRST, endpoint="example.org:1"), SECOND, *REST)},
    ]
    assert len({replace(SPEC, **each).genesis for each in changes} - {SPEC.genesis}) == len(changes)
    assert replace(SPEC, timeouts=Timeouts(vote_ms=1), magic="4C454455").genesis == SPEC.genesis


def test_the_protocol_page_gives_the_hash_and_its_defaults():
    terse = re.sub(r'(?m)^(\w+_(bytes|gas|ms) = .*|validator = true|endpoint = "")$', "", TOML)
    assert len(terse) < len(TOML)
    assert Verifier(terse).genesis == Verifier(TOML).genesis == SPEC.genesis
    rows = re.findall(r"(?m)^\| `(\w+)` \| (\d+) \|$", (ROOT / "docs/protocol.md").read_text())
    assert [(name, int(n)) for name, n in rows] == list(msgspec.structs.asdict(Limits()).items())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("version = 1", "version = 2"),
        ("chain_id = 7", "chain_id = -1"),
        ("chain_id = 7", "chainid = 7"),
        ('"4c454455"', '"4c4544"'),
        ('"4c454455"', r'"4c454455\n"'),
        ('"member1"', '"MEMBER2"'),
        ('"member1"', '"two words"'),
        ('"member1"', r'"member2\n"'),
        ('"school"', '"castle"'),
        (FIRST.signing_key, SECOND.signing_key.upper()),
        (FIRST.signing_key, SECOND.signing_key + r"\n"),
        (FIRST.signing_key, ""),
        ("validator = true", "validator = false"),
        ('endpoint = ""', 'endpoint = "example.org"'),
        ("entry_bytes = 1048576", "entry_bytes = 4000000"),
        ("daily_gas = 2000000000", f"daily_gas = {2**64}"),
    ],
)
def test_a_bad_spec_is_refused(tmp_path, old, new):
    assert old in TOML
    (path := tmp_path / "chain.toml").write_text(TOML.replace(old, new))
    with pytest.raises(InvalidError):
        _ = read_toml(path, ChainSpec).genesis
