"""Credentials for learning tools."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from msgspec import Meta

from langedu.records.scopes import Scope
from langedu.sdk import models
from langedu.sdk.operation import operation

ToolName = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9._-]{0,63}$(?!\n)")]
Scopes = Annotated[Sequence[Scope], Meta(min_length=1)]


class Tool(models.Model, frozen=True):
    name: str
    username: str
    scopes: list[Scope]
    h5p: bool
    added: datetime


class NewTool(Tool, frozen=True):
    password: str
    """Given this once. The node keeps only its hash."""


class Tools(models.Model, frozen=True):
    tools: list[Tool]


class ToolsOperations:
    @operation("POST", "tools")
    def add_tool(
        self, name: ToolName, scopes: Scopes = (Scope.WRITE,), h5p: bool = False
    ) -> NewTool:
        """Make a credential for /xapi. With `h5p`, H5P's known mistakes are repaired."""

    @operation("GET", "tools")
    def tools(self) -> Tools:
        """The tools that have a credential."""

    @operation("DELETE", "tools/{name}")
    def remove_tool(self, name: ToolName) -> models.Done:
        """End a tool's credential. What it stored stays."""
