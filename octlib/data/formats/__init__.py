"""Readers of file formats other than single pictures. Each imports its library only when it is used."""
