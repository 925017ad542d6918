"""Arrays and tables in, numbers out. No torch."""
