rulebase: sunshine.rules
dialog:
  - ask: sky
    answer: clear 0.5
    expect: {forecast is sunny: 0.4000}
