"""A manifest's `values` cell, such as `1=background, 3=IRF, 4=SRF`."""

import re

from octlib.data.labels import COLOUR
from octlib.errors import OctlibError

_PAIR = re.compile(
    r"(?:(?:label_)?(?P<number>-?\d+)|(?:#|colour_)(?P<colour>[0-9a-f]{6}))\s*=\s*(?P<name>[^=]+)",
    re.IGNORECASE,
)


def parse_values(text: str, where: str) -> dict[int, str | None]:
    """The class of each mask value, or None for background. Values that share a name are one class."""
    values: dict[int, str | None] = {}
    for part in filter(None, map(str.strip, re.split(r"[,;\r\n]", text))):
        pair = _PAIR.fullmatch(part)
        if not (pair and pair["name"].isprintable()):
            raise OctlibError(
                f"{where}: '{part}' does not name a mask value. Write values as: 1=background, 3=IRF, "
                "#ff0000=SRF"
            )
        value = int(pair["number"]) if pair["number"] else _colour(pair["colour"])
        if value in values:
            raise OctlibError(f"{where}: '{part}' names a value a second time. Keep one name.")
        values[value] = None if pair["name"].lower() == "background" else pair["name"]
    if not any(values.values()):
        raise OctlibError(f"{where}: values '{text}' names no class. Add one, such as 255=FAZ.")
    return values


def _colour(digits: str) -> int:
    """A grey's value is its level."""
    red, green, blue = bytes.fromhex(digits)
    return red if red == green == blue else COLOUR + int(digits, 16)
