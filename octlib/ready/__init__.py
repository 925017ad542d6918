"""The ready FAZ model: its weights, how it is applied, and the recipe that trained it."""
