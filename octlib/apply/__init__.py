"""Trained models on a user's own scans: `octlib predict` and `octlib export`."""
