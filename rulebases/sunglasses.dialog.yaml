rulebase: sunglasses.rules
dialog:
  - ask: sky
    answer: clear 0.9
  - ask: forecast
    answer: sunny 0.7
    expect: {wear sunglasses: 0.5600}
