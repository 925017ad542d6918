"""Applying, saving and loading trained networks."""
