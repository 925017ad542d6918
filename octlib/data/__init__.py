"""Scans, cases, data sets and splits."""
