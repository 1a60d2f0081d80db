"""Markov chains, hidden Markov models, graphs, probability and spam, each in a folder of its own."""
