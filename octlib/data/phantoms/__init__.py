"""Synthetic scans with exact labels."""
