"""MetaImage volumes: a text `.mhd` header beside uncompressed `.raw` pixels."""

import math
from pathlib import Path

import numpy as np

from octlib.errors import OctlibError

_TYPES = {"MET_UCHAR": "u1", "MET_CHAR": "i1", "MET_USHORT": "u2", "MET_SHORT": "i2", "MET_FLOAT": "f4"}


def read_metaimage(path: Path) -> tuple[np.ndarray, tuple[float, ...] | None]:
    """The pixels, mapped from disk, and their spacing. Both reverse the header's order of axes."""
    try:
        lines = (line.partition("=") for line in path.read_text(encoding="utf-8").splitlines())
        header = {key.strip(): value.strip() for key, _, value in lines}
        shape = tuple(int(side) for side in header["DimSize"].split())[::-1]
        spacing = tuple(float(size) for size in header.get("ElementSpacing", "").split())[::-1]
        big_endian = "True" in (header.get("BinaryDataByteOrderMSB"), header.get("ElementByteOrderMSB"))
        kind = np.dtype((">" if big_endian else "<") + _TYPES[header["ElementType"]])
        raw = path.with_name(header["ElementDataFile"])
        size = raw.stat().st_size
    except (OSError, KeyError, ValueError) as error:
        raise OctlibError(
            f"{path} cannot be read ({error!r}). Save it again as .mhd with a .raw beside it."
        ) from None
    if size != math.prod(shape) * kind.itemsize:
        raise OctlibError(
            f"{raw} has {size:,} bytes, but {path.name} describes {math.prod(shape) * kind.itemsize:,}. "
            "If it is compressed, save it uncompressed; otherwise copy it again."
        )
    return np.memmap(raw, kind, "r", shape=shape), spacing or None
