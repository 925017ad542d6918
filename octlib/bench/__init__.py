"""Benchmarks against the usual code, and the command that puts a GPU through its paces."""
