"""The kinds of argument that operations take, with their limits."""

from typing import Annotated

from msgspec import Meta

from langedu.sdk.operation import Who

PAGE = 1_000
DEFAULT_PLUGIN = "hybrid"

Name = Annotated[str, Meta(min_length=1, max_length=4_096)]
Count = Annotated[int, Meta(ge=1, le=PAGE)]
Number = Annotated[int, Meta(ge=0, lt=2**62)]
Id = Annotated[int, Meta(ge=1, lt=2**32)]
Days = Annotated[int, Meta(ge=1, le=36_500)]
Password = Annotated[str, Meta(min_length=12, max_length=1_024)]
FAMILY = Who.OPERATOR | Who.GUARDIAN
