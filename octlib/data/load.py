"""From what follows `--data` to a data set."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from octlib.data.entries import dataset_from_entries
from octlib.data.folder import read_folder
from octlib.data.manifest import read_manifest
from octlib.data.named import SOURCES, source
from octlib.data.types import Dataset
from octlib.errors import MissingDataError, OctlibError, Report, refuse, unknown
from octlib.files import data_home

PHANTOM = "phantom"


def is_public(data: str | Path) -> bool:
    """Whether this names the phantom or a public set, and not a user's own scans."""
    return data == PHANTOM or data in SOURCES


def data_name(data: str | Path) -> str:
    """What results are filed under. A user's own data never takes the name of a public set."""
    if is_public(data):
        return str(data)
    path = Path(data).expanduser().resolve()
    name = f"{path.parent.name}-{path.stem}" if path.is_file() else path.name
    name = re.sub(r"[^\w-]+", "-", name).strip("-") or "data"
    return f"own-{name}" if name.lower() in (PHANTOM, *SOURCES) else name


def load(data: str | Path, diagnoses: bool = False, report: Report = refuse) -> Dataset:
    """A named set, a manifest or a folder. "phantom" is 96 synthetic OCTA images with masks and diagnoses.

    Of a named set that has both, `diagnoses` picks the volumes with a diagnosis over the scans with masks.
    """
    if data == PHANTOM:
        from octlib.data.phantoms.octa import octa_phantom

        return octa_phantom(96)
    if data in SOURCES:
        return load_named(str(data), diagnoses)
    path = Path(data).expanduser()
    if not path.exists():
        if path.suffix or len(path.parts) > 1:
            raise OctlibError(
                f"{path} does not exist. Pass a CSV manifest, or a folder with images/ and masks/."
            )
        raise unknown("data set or folder", str(data), [PHANTOM, *SOURCES])
    entries = read_folder(path, report) if path.is_dir() else read_manifest(path, report=report)
    return dataset_from_entries(data_name(data), entries, report=report)


def load_named(name: str, diagnoses: bool = False, **options: Any) -> Dataset:
    """A public set from `$OCTLIB_DATA/<name>`. Options go to its reader."""
    known = source(name)
    module, function = ((diagnoses and known.diagnosis_reader) or known.reader).split(".")
    data: Dataset = getattr(import_module(f"octlib.data.sets.{module}"), function)(
        data_home() / name, **options
    )
    if not data.cases:
        remedy = f"Run `octlib fetch {name}`." if known.url else f"{known.by_hand} Unpack it there."
        raise MissingDataError(f"The data set '{name}' is not in $OCTLIB_DATA/{name}. {remedy}")
    return data


def optional(name: str) -> Dataset | None:
    """A public set, or None after saying how to get it."""
    try:
        return load_named(name)
    except MissingDataError as absent:
        print(absent)
        return None
