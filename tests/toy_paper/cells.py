"""The fifth paper's notebook, cell by cell."""

CELLS = {
    "parameters": """
profile = "quick"
data = "phantom"
out = "runs"
scans = None
epochs = None
width = None
""",
    "imports": """
from functools import partial
from octlib.data.phantoms.octa import octa_phantom
from octlib.data.splits import holdout
from octlib.models.unet import UNet
from octlib.prepare.view import Resize
from octlib.training import Job, Recipe, TrainingData, scoring
from octlib.workflow.run import start
run = start("toy", globals())
cfg = run.cfg
""",
    "data": """
cases = run.limit(run.load(partial(octa_phantom, cfg.scans)), "scans")
images = TrainingData(holdout(cases, 0.2, 0.3), Resize(16))
""",
    "models": """
widths = {"narrow": 2, "wide": cfg.width}
models = {name: partial(UNet, encoder=[n], bottleneck=n) for name, n in widths.items()}
""",
    "plan": """
recipe = Recipe(epochs=cfg.epochs, batch_size=4, rate=0.01)
jobs = [Job(model=name, build=build, data=images, recipe=recipe) for name, build in models.items()]
""",
    "train": 'grid = run.train(jobs)\nrun.save("histories", grid.histories())',
    "score": 'run.save("cases", scoring.score(grid))',
    "plot": 'run.plot("dice")',
    "verdicts": "run.verdicts()",
    "finish": 'run.finish(grid, [cases], keep=grid.one(model="wide"))',
}
