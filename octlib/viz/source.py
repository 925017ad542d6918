"""The library's own code, shown in a notebook."""

import inspect
import re
import textwrap
from typing import Any

from IPython.display import Markdown

from octlib.declaration import FOLDER, paper
from octlib.errors import OctlibError


def source(*things: Any) -> Markdown:
    """The source of classes or functions, highlighted. It is read from what runs, so it cannot drift."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(thing)) for thing in things)
    homes = ", ".join(dict.fromkeys(f"`{thing.__module__}`" for thing in things))
    return Markdown(f"From {homes}:\n\n```python\n{code}```")


def solution(notebook: str, number: int) -> Markdown:
    """An answer to one of a notebook's exercises, from the paper's `solutions.md`."""
    paper(notebook)
    text = (FOLDER / notebook / "solutions.md").read_text(encoding="utf-8")
    answers = re.split(r"^## .*$", text, flags=re.MULTILINE)[1:]
    if not 1 <= number <= len(answers):
        raise OctlibError(f"{notebook} has exercises 1 to {len(answers)}.")
    return Markdown(answers[number - 1])
