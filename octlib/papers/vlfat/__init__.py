"""Oghbaie et al. 2023: classifying volumes with any number of slices."""
