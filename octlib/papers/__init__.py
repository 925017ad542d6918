"""A folder for each paper, with all that serves it alone. `paper.py` declares it."""
