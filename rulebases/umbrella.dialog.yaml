rulebase: umbrella.rules
dialog:
  - ask: sky
    answer: overcast 0.6
  - ask: forecast
    answer: rain 0.8
    expect: {take an umbrella: 0.7200}
