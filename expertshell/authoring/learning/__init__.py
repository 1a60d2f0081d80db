"""From a table of cases to a rule file, or to new weights for one."""
