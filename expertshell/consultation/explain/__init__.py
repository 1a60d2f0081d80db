"""Explanations of a consultation: `why`, `how`, `whynot`, `whatif` and `flip`."""
