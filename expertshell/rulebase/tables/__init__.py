"""Decision tables: from rows of cells, in a rule file or beside it, to rules."""
