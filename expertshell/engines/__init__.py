"""Markov models and their kin: arrays in, arrays out. Heavy libraries load only when they are used."""
