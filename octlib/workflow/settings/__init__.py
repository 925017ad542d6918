"""Each notebook's parameters, and their values in each profile."""

from octlib.errors import unknown
from octlib.workflow.settings.base import Settings
from octlib.workflow.settings.lwbna import LwbnaSettings
from octlib.workflow.settings.patches import PatchesSettings
from octlib.workflow.settings.swin_unetr import SwinSettings
from octlib.workflow.settings.vlfat import VlfatSettings

NOTEBOOKS: dict[str, type[Settings]] = {
    "lwbna": LwbnaSettings,
    "swin_unetr": SwinSettings,
    "patches": PatchesSettings,
    "vlfat": VlfatSettings,
}


def settings_of(notebook: str) -> type[Settings]:
    if notebook not in NOTEBOOKS:
        raise unknown("notebook", notebook, NOTEBOOKS)
    return NOTEBOOKS[notebook]
