# A die that leans from one to six.
die: {1: 5/36, 2: 1/6, 3: 1/6, 4: 1/6, 5: 1/6, 6: 7/36}
