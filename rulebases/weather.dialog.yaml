rulebase: weather.rules
dialog:
  - ask: today
    answer: rain
    expect: {tomorrow is rain: 0.7143, tomorrow is dry: 0.2857}
  - do: why
    shows: rule 3
  - ask: humidity
    answer: low
    expect: {tomorrow is rain: 0.7143, tomorrow is dry: 0.8000}
  - ask: temperature
    answer: cold
    expect: {tomorrow is rain: 0.6923, tomorrow is dry: 0.8571}
  - ask: sky
    answer: clear
    expect: {tomorrow is rain: 0.6923, tomorrow is dry: 0.8571}
  - do: restart
  - ask: today
    answer: dry
    expect: {tomorrow is rain: 0.375, tomorrow is dry: 0.6154}
cases:
  - name: dry and cold
    answers: {today: dry, temperature: cold}
    expect: {tomorrow is rain: 0.3506}
  - name: warm and clear
    answers: {today: dry, temperature: warm, sky: clear}
    expect: {tomorrow is rain: 0.5455}
  - name: warm and overcast
    answers: {today: dry, temperature: warm, sky: overcast}
    expect: {tomorrow is rain: 0.8571}
