"""The compiled system contracts and their addresses. Reading them imports no EVM."""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

AbiEntry = dict[str, Any]


@dataclass(frozen=True)
class Artifact:
    name: str
    address: bytes

    @cached_property
    def _compiled(self) -> Any:
        return json.loads((files(__package__) / "compiled" / f"{self.name}.json").read_bytes())

    @property
    def abi(self) -> list[AbiEntry]:
        return list(self._compiled["abi"])

    @property
    def messages(self) -> dict[str, str]:
        """The words for each custom error, by signature, with its arguments in backticks."""
        return dict(self._compiled["messages"])

    @property
    def bytecode(self) -> bytes:
        """The creation code."""
        return bytes.fromhex(self._compiled["bytecode"].removeprefix("0x"))


# These are the addresses in contracts/src/System.sol.
ACTIVITY_ROOTS = (0x1ED0).to_bytes(20)
MEMBERSHIP = Artifact("Membership", (0x1ED1).to_bytes(20))
CONSENT = Artifact("Consent", (0x1ED2).to_bytes(20))
CREDENTIALS = Artifact("Credentials", (0x1ED3).to_bytes(20))
SYSTEM_CONTRACTS = (MEMBERSHIP, CONSENT, CREDENTIALS)


def solidity_sources() -> Path:
    """The installed copy of contracts/src, for contract authors to import from."""
    return Path(str(files("langedu_solidity") / "System.sol")).parent
