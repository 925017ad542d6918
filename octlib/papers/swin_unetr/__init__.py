"""Philippi et al. 2023: a transformer against U-Nets on retinal lesions."""
