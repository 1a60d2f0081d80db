"""Which question comes next, explanations and dialog files. Nothing here prints or prompts."""
