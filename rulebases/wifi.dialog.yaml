rulebase: wifi.rules
cases:
  - name: the whole street is offline
    answers: {other devices: yes, cable: no, router light: red, neighbours: yes, bars: 4}
    expect: {provider outage: 0.982, weak signal: 0.0968, try first: call the provider}
  - name: a router that has hung
    answers: {other devices: yes, router light: off, neighbours: no, days running: 200, closer: no}
    expect: {router fault: 0.9626, device fault: 0.0809, try first: restart the router}
  - name: too far from the router
    answers:
      other devices: no 0.6
      cable: yes
      router light: steady
      bars: 1
      closer: yes
      elsewhere: yes
    expect: {weak signal: 0.9717, router fault: 0.1387, try first: move the router}
  - name: one laptop alone
    answers: {other devices: no, router light: steady, bars: 4, closer: no, elsewhere: no}
    expect: {device fault: 0.9166, router fault: 0.0645, try first: restart the device}
