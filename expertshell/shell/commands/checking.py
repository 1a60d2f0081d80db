"""Commands for checking."""
