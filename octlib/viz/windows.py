"""A diagram of Swin's shifted windows."""

import numpy as np
from matplotlib.figure import Figure

from octlib.viz.palette import BLACK, ORANGE, SKY
from octlib.viz.style import panels


def shifted_windows(side: int = 14, window: int = 7) -> Figure:
    """Which tokens reach one token after a plain block, and after the shifted block that follows."""
    figure, axes = panels(1, 2, 3.3, 3.3)
    token = (window - 2, window - 2)
    (rows, columns) = np.indices((side, side))
    reached = np.zeros((side, side), bool)
    names = [
        ((rows + shift) // window) * side + (columns + shift) // window for shift in (0, window - window // 2)
    ]
    titles = "block 1: attention inside each window", f"block 2: windows shifted by {window // 2}"
    for depth, (one, title) in enumerate(zip(axes.flat, titles, strict=True)):
        reached[:] = False
        reached[token] = True
        for name in reversed(names[: depth + 1]):
            reached = np.isin(name, name[reached])
        own = names[depth] == names[depth][token]
        for shown, paint, alpha in ((reached & ~own, SKY, 0.3), (own, SKY, 1.0)):
            one.scatter(columns[shown], rows[shown], s=150, marker="s", color=paint, alpha=alpha, lw=0)
        one.scatter(*token[::-1], s=150, marker="s", color=ORANGE, lw=0)
        for edge in np.flatnonzero(np.diff(names[depth][0])) + 0.5:
            one.axhline(edge, color=BLACK)
            one.axvline(edge, color=BLACK)
        one.set(title=title, xlim=(-0.5, side - 0.5), ylim=(side - 0.5, -0.5), xticks=[], yticks=[], aspect=1)
        one.spines[:].set_visible(True)
    return figure
