"""The study notebook's declaration. It has a paper's form, without claims or trainings."""

from octlib.declaration import Paper
from octlib.study.figures import PLOTS
from octlib.study.settings import StudySettings

PAPER = Paper(title="Your study", citation="", settings=StudySettings, accepts=None, claims=(), plots=PLOTS)
