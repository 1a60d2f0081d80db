# Two fair coins.
first: [heads, tails]
second: [heads, tails]
a head: first is heads or second is heads
a tail: first is tails or second is tails
