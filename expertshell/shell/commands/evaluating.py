"""Commands for evaluating."""
