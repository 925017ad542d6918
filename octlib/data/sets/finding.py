"""What the readers of public data sets share."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from octlib.data.images import SUFFIXES
from octlib.data.reading import find_files
from octlib.errors import OctlibError

INDEXES = Path(__file__).parents[1] / "indexes"


def index_rows(name: str) -> list[dict[str, str]]:
    """The rows of one of the tables of cases that come with octlib."""
    return list(csv.DictReader((INDEXES / f"{name}.csv").read_text(encoding="utf-8").splitlines()))


def matching(root: Path, pattern: str, suffixes: Sequence[str] = SUFFIXES) -> dict[str, Path]:
    """Files at any depth whose path, less its suffix, ends in `pattern`, by the pattern's first group."""
    ending = re.compile(f"(?:^|/){pattern}$", re.IGNORECASE)
    paths = find_files(root, suffixes)
    found = ((ending.search(path.relative_to(root).with_suffix("").as_posix()), path) for path in paths)
    return {match[1]: path for match, path in found if match}


def partner(files: dict[str, Path], key: str, of: Path) -> Path:
    """The file that the layout promises for a scan."""
    if key not in files:
        raise OctlibError(f"{of} has lost its companion file. Unpack the whole archive again.")
    return files[key]


def matlab_arrays(path: Path, names: list[str]) -> list[np.ndarray]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        arrays = loadmat(path, variable_names=names)
        return [arrays[name] for name in names]
    except (OSError, KeyError, ValueError, MatReadError) as error:
        raise OctlibError(f"{path} is not a file of this data set ({error!r}). Download it again.") from None
