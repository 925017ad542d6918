"""One good model from a user's own scans: `octlib train`."""
