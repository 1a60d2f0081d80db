"""PageRank and Markov clustering."""
