rulebase: visit.rules
dialog:
  - ask: mood
    answer: quiet quiet
    expect: {mood is fun: 0.550898}
  - ask: invited
    answer: no
    expect: {plan: wait}
  - do: how mood is fun
    shows: [fun 0.3871, fun 0.4182, "1 step ahead: fun 0.5509"]
  - do: set mood=quiet ? explosion
    expect: {take earplugs: 0.8, plan: knock}
cases:
  - name: nothing heard, but invited
    answers: {invited: yes}
    expect: {mood is fun: 0.75, welcome: 0.8333, plan: knock}
