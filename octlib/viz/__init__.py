"""Table in, figure out. No torch."""
