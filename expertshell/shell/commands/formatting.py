"""Commands for formatting."""
