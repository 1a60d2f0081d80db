# Two coins that each land heads with 0.6.
first: {heads: 0.6, tails: 0.4}
second: {heads: 0.6, tails: 0.4}
