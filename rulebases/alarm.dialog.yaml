rulebase: alarm.rules
dialog:
  - ask: alarm
    answer: yes
    expect: {burglary: 0.0094115}
cases:
  - name: a quiet night
    answers: {alarm: no}
    expect: {burglary: 0.00000505}  # odds of 1 to 9,999, times 0.05 / 0.99
