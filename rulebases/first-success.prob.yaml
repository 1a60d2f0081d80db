# The number of tries until one succeeds, each with 0.4.
X: geometric(0.4)
