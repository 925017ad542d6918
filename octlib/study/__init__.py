"""All that serves notebooks/study.ipynb alone: from predictions to a paper's statistics."""
