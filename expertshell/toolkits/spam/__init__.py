"""The Bayesian mail filter."""
