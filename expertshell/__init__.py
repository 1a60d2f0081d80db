"""An expert-system shell: rules under Bayesian odds or certainty factors."""
