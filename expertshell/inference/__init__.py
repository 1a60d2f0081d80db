"""Rule objects and answers to beliefs: the network and the calculi."""
