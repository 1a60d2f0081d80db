# Three robbers among seven suspects: whether each of three picks is one.
first: 3/7
second | first: {yes: 2/6, no: 3/6}
third | first, second:
  yes, yes: 1/5
  yes, no: 2/5
  no, yes: 2/5
  no, no: 3/5
