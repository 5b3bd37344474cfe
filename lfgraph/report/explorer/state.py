"""What the explorer shows, as one plain value. The page keeps it in its address."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lfgraph.errors import LfgraphError

SIDES = ("left", "right")
OVERLAYS = ("map", "true mask", "regions")
#: The settings that hold clicks start so. They belong to one scene.
CLICKS = "choice."

#: The state as the page writes it, such as {"scene": "a", "right.set.weights.depth": "0.4"}.
Address = Mapping[str, str]
Point = tuple[float, float]  # (x, y), as fractions of the width and the height


class Refused(LfgraphError):
    """A value in the address that cannot be used. The page takes it back."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@dataclass(frozen=True)
class Variant:
    """A method with the user's changes, which together give one map of each scene."""

    method: str
    swept: tuple[tuple[str, int], ...] = ()  # the position along each swept dim
    settings: tuple[tuple[str, str], ...] = ()  # "node.parameter", and its value as typed
    size: int | None = None

    @property
    def unedited(self) -> "Variant":
        return Variant(self.method, self.swept)

    @property
    def without_clicks(self) -> "Variant":
        kept = tuple(item for item in self.settings if not item[0].startswith(CLICKS))
        return replace(self, settings=kept)


@dataclass(frozen=True)
class Side:
    """One of the two pictures. An empty `output` stands for one that suits the scene."""

    variant: Variant
    output: str = ""
    positions: tuple[tuple[str, int], ...] = ()  # along the output's own dims


@dataclass(frozen=True)
class State:
    """Everything that Python computes for the page is a function of this value."""

    scene: str
    left: Side
    right: Side
    edited: Variant  # of the side whose settings are shown
    overlays: tuple[str, ...] = ()
    shows_difference: bool = False
    point: Point | None = None
    aperture: float = 1
    tab: str = "settings"

    @classmethod
    def at(cls, address: Address) -> "State":
        """Parse an address. If it names no method on the left, that side follows the right."""
        right = _variant(address, "right")
        left = _variant(address, "left") if address.get("left") else right
        return cls(
            address["scene"],
            _side(address, "left", left),
            _side(address, "right", right),
            left if address.get("edit") == "left" else right,
            tuple(kind for kind in OVERLAYS if kind in address.get("overlays", "").split(",")),
            bool(address.get("difference")),
            _parsed(address, "point", _point, None),
            _parsed(address, "aperture", _share, 1),
            address.get("tab", "settings"),
        )

    @property
    def sides(self) -> dict[str, Side]:
        return {"left": self.left, "right": self.right}

    @property
    def reference(self) -> Variant:
        """What the right side is compared with: the left, or else itself before any edit."""
        left, right = self.left.variant, self.right.variant
        return right.unedited if left == right else left


def _variant(address: Address, side: str) -> Variant:
    start = f"{side}.set."
    settings = [(key.removeprefix(start), address[key]) for key in address if key.startswith(start)]
    swept = tuple((dim, at) for dim, at in _positions(address, f"{side}.swept.") if at)
    size = _parsed(address, f"{side}.size", _count, None)
    return Variant(address[side], swept, tuple(sorted(settings)), size)


def _side(address: Address, side: str, variant: Variant) -> Side:
    return Side(variant, address.get(f"{side}.output", ""), _positions(address, f"{side}.at."))


def _positions(address: Address, start: str) -> tuple[tuple[str, int], ...]:
    keys = sorted(key for key in address if key.startswith(start))
    return tuple((key.removeprefix(start), _parsed(address, key, _count, 0)) for key in keys)


def _parsed(address: Address, key: str, parse: Callable[[str], Any], default: Any) -> Any:
    try:
        return parse(address[key]) if address.get(key) else default
    except ValueError as error:
        raise Refused(key, f"{key.rpartition('.')[2]} takes {error}, not {address[key]}.") from None


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError("a whole number")
    return int(text)


def _share(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise ValueError("numbers from 0 to 1")
    return value


def _point(text: str) -> Point:
    x, _, y = text.partition(",")
    return _share(x), _share(y)
