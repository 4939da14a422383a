"""A request's query parameters, each read as the type that xAPI gives it."""

from collections.abc import Collection
from typing import Self
from urllib.parse import parse_qsl

from langedu.errors import InvalidError
from langedu.records.formats import IRI, UUID, FieldError, Format
from langedu.records.names import agent_key
from langedu.records.parsing import parse_agent
from langedu.records.statements import Agent
from langedu.records.times import parse_time

MAX_FIELDS = 32
MAX_LENGTH = 4_096

_COUNT = Format("a whole number, 0 or more", r"\d+")


class Parameters(dict[str, str]):
    @classmethod
    def parse(cls, encoded: bytes) -> Self:
        """From a query string or a form."""
        try:
            pairs = parse_qsl(
                encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS
            )
        except UnicodeError:
            raise InvalidError("the parameters are not URL-encoded UTF-8") from None
        except ValueError:
            raise InvalidError(f"a request may have {MAX_FIELDS} parameters") from None
        parameters = cls()
        for name, value in pairs:
            if name in parameters:
                raise FieldError(name[:80], "is given twice")
            parameters[name] = value
        return parameters

    def expect(self, required: Collection[str] = (), optional: Collection[str] = ()) -> None:
        for name, value in self.items():
            if name not in optional and name not in required:
                known = ", ".join([*required, *optional]) or "none"
                raise FieldError(
                    name[:80], f"is not a parameter of this request, which has {known}"
                )
            if len(value) > MAX_LENGTH:
                raise FieldError(name, f"may have {MAX_LENGTH:,} characters")
        for name in required:
            if not self.get(name):
                raise FieldError(name, "is missing")

    def iri(self, name: str) -> str | None:
        return self._formatted(name, IRI)

    def uuid(self, name: str) -> str | None:
        text = self._formatted(name, UUID)
        return text and text.lower()

    def count(self, name: str) -> int:
        return int(self._formatted(name, _COUNT) or 0)

    def flag(self, name: str) -> bool:
        # Python's clients write True.
        text = self.get(name, "false").lower()
        if text not in ("true", "false"):
            raise FieldError(name, "must be true or false")
        return text == "true"

    def time(self, name: str, default: int) -> int:
        try:
            return parse_time(self[name]) if name in self else default
        except InvalidError as error:
            raise FieldError(name, str(error)) from None

    def person(self) -> Agent:
        agent = parse_agent(self["agent"])
        if agent.object_type == "Group":
            raise FieldError("agent", "must be an agent, not a group")
        return agent

    def agent_or_group(self) -> str | None:
        """The key of the agent or the identified group, if one is given."""
        if "agent" not in self:
            return None
        key = agent_key(parse_agent(self["agent"]))
        if key is None:
            raise FieldError("agent", "a group needs an identifier to be searched for")
        return key

    def _formatted(self, name: str, wanted: Format) -> str | None:
        if name in self:
            wanted.check(self[name], name)
        return self.get(name)
