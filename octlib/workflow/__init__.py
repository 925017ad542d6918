"""What the notebooks share: settings, results, scoring and the runner."""
