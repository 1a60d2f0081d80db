rulebase: departure.rules
dialog:
  - ask: reward
    answer: 1000
    expect: {leave early by: 120 minutes}
  - do: how
    shows: ["→ 15", "→ 610", "→ 830", "→ -440.1"]
cases:
  - name: a flight that hardly matters
    answers: {reward: 50}
    expect: {leave early by: 25 minutes}  # −23, against −55 for 90 minutes
  - name: a flight that must not be missed
    answers: {reward: 100000}
    expect: {leave early by: 1440 minutes}  # 98,550, against 94,880 for 120 minutes
