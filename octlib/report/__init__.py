"""Stored results as pages: the static report, `papers.md` and the gallery."""
