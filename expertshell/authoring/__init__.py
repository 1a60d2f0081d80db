"""What authors do with rule files: check, format, draw, learn and evaluate them."""
