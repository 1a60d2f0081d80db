# A chain of three states, from a lecture.
states: [x, y, z]
transitions:
  - [0, 1, 0]
  - [0, 0.5, 0.5]
  - [0.3, 0.7, 0]
