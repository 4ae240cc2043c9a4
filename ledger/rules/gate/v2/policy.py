"""What a gate policy may say. The defaults are part of the rule's version."""

from typing import Annotated, Literal

import attrs

from ledger.config import Bounds, Chance
from ledger.errors import InputError
from ledger.rules.gate.v1 import policy as v1


@attrs.frozen(kw_only=True)
class GatePolicy(v1.GatePolicy):
    method: Literal["sequential", "threshold", "rerun"] = "sequential"  # type: ignore[assignment]
    partial: bool = False
    max_drop: Chance | None = None
    max_rounds: Annotated[int, Bounds(1, 50)] = 8
    repeat_new: Annotated[int, Bounds(1, 50)] = 1

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        defaults = attrs.fields_dict(GatePolicy)
        unread = [
            f'{key}: only the method "rerun" reads this, and the method is "{self.method}"; '
            'set method = "rerun", or leave the key out'
            for key in ("max_drop", "max_rounds", "repeat_new")
            if getattr(self, key) != defaults[key].default
        ]
        if unread and self.method != "rerun":
            raise InputError("\n".join(unread))
