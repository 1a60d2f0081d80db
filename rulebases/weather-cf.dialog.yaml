rulebase: weather-cf.rules
dialog:
  - ask: today
    answer: rain
    expect: {tomorrow is rain: 0.5, tomorrow is dry: 0}
  - ask: humidity
    answer: low 0.8
    expect: {tomorrow is rain: 0.5, tomorrow is dry: 0.48}
  - ask: temperature
    answer: cold 0.9
    expect: {tomorrow is rain: 0.5, tomorrow is dry: 0.7712}
cases:
  - name: warm and overcast
    answers: {today: dry, temperature: warm, sky: overcast}
    expect: {tomorrow is rain: 0.8425, tomorrow is dry: 0.5}  # 0.65 + 0.55 × (1 − 0.65)
