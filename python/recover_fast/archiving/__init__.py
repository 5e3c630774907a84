"""The archive: copies sessions into the vault, deletes what it can give back, and gives it back."""
