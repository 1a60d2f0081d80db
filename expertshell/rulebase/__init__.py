"""Statements to a checked rule base: its names, their types, and what depends on what."""
