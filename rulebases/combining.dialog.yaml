rulebase: combining.rules
dialog:
  - ask: first sign
    answer: yes
    expect: {hypothesis: 0.8000}
  - ask: second sign
    answer: yes
    expect: {hypothesis: 0.9200}
cases:
  - name: opposite signs
    answers: {first sign: yes, contrary sign: yes}
    expect: {hypothesis: 0.5000}
