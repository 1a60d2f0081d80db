# A gambler stakes one coin at a time on a fair toss, until broke or holding four.
transitions:
  0: {0: 1}
  1: {0: 1/2, 2: 1/2}
  2: {1: 1/2, 3: 1/2}
  3: {2: 1/2, 4: 1/2}
  4: {4: 1}
