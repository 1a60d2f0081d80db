"""Finds the rows of a decision table that hold, without testing each."""
