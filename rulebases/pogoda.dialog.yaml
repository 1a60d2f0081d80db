rulebase: pogoda.rules
dialog:
  - ask: dziś
    answer: PADA
    expect: {jutro is pada: 0.7143, jutro is nie pada: 0.2857}
  - ask: wilgotność
    answer: NISKA
    expect: {jutro is pada: 0.7143, jutro is nie pada: 0.8000}
  - ask: temperatura
    answer: NISKA
    expect: {jutro is pada: 0.6923, jutro is nie pada: 0.8571}
  - ask: niebo
    answer: NIEZACHMURZONE
    expect: {jutro is pada: 0.6923, jutro is nie pada: 0.8571}
cases:
  - name: ciepło i pochmurno
    answers: {dziś: nie pada, temperatura: wysoka, niebo: pochmurne}
    expect: {jutro is pada: 0.8571, jutro is nie pada: 0.6154}
