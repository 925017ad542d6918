"""Al-Saih et al. 2025: patches against whole images."""
