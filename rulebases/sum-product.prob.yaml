# Two independent numbers, to add and to multiply.
X: {-1: 0.4, 0: 0.3, 1: 0.3}
Y: {0: 0.1, 1: 0.5, 2: 0.4}
