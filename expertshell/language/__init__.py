"""Text to rule objects: lexer, parser, name resolution and the checks on weights."""
