rulebase: prospector.rules
dialog:
  - ask: first finding
    answer: yes
  - ask: second finding
    answer: yes
    expect: {A: 0.7122, B: 0.5317, C: 0.2665}
  - do: how C
    shows: [rule 4, rule 3, rule 1, "0.7122"]
