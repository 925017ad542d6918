"""The library's own code, shown in a notebook."""

import inspect
import textwrap
from typing import Any

from IPython.display import Markdown


def source(*things: Any) -> Markdown:
    """The source of classes or functions, highlighted. It is read from what runs, so it cannot drift."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(thing)) for thing in things)
    homes = ", ".join(dict.fromkeys(f"`{thing.__module__}`" for thing in things))
    return Markdown(f"From {homes}:\n\n```python\n{code}```")
