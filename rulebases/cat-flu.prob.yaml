# A rare illness, and a test that is right 99 times in 100, taken twice.
ill: 0.001
positive | ill: {yes: 0.99, no: 0.01}
positive again | ill: {yes: 0.99, no: 0.01}
