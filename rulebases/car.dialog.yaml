rulebase: car.rules
dialog:
  - ask: starter
    answer: rapid clicks
  - do: why
    shows: [weak battery, "fault is flat battery"]
  - ask: lights
    answer: dim 0.8
    expect: {weak battery: 0.868}  # 0.7, combined with 0.8 × 0.7
  - ask: voltmeter
    answer: no
  - ask: left on
    answer: yes
    expect: {fault is flat battery: 0.8536}  # 0.868 × 0.6, combined with 0.868 × 0.8
  - do: how flat battery
    shows: [rule drained, rule poor lights]
  - do: whynot alternator
    shows: waits for charge light
cases:
  - name: lights left on in a frost
    answers:
      starter: turns slowly
      lights: dark
      left on: yes
      voltmeter: yes
      voltage: 11.4
      outside temperature: -12
      battery age: 1
    expect: {fault is flat battery: 0.9399}
  - name: an old battery
    answers: {starter: rapid clicks, lights: dim, left on: no, battery age: 7, charge light: no}
    expect: {fault is worn battery: 0.7526, fault is flat battery: 0.546}
  - name: not being charged
    answers: {starter: rapid clicks, lights: dim, left on: no, battery age: 4, charge light: yes}
    expect: {fault is alternator: 0.7735, fault is flat battery: 0.546}
  - name: a charged battery behind crusty terminals
    answers: {starter: nothing, lights: dark, voltmeter: yes, voltage: 12.7, terminals: crusty}
    expect: {fault is battery connection: 0.92, fault is starter motor: 0.4}
  - name: a loose clamp
    answers: {starter: one click, terminals: loose}
    expect: {fault is battery connection: 0.85}
  - name: one click
    answers: {starter: one click, lights: bright, terminals: clean}
    expect: {fault is starter motor: 0.68}
  - name: a tired starter
    answers: {starter: turns slowly, lights: bright, voltmeter: yes, voltage: 12.6}
    expect: {fault is starter motor: 0.576}
  - name: left in gear
    answers: {starter: nothing, lights: bright, gearbox: automatic, in park: no}
    expect: {fault is safety interlock: 0.95}
  - name: the clutch is up
    answers: {starter: nothing, lights: bright, gearbox: manual, clutch down: no}
    expect: {fault is safety interlock: 0.95}
  - name: the key is not recognised
    answers: {starter: starts but dies, warning lights: key symbol, gauge: plenty}
    expect: {fault is immobiliser: 0.92}
  - name: an empty tank
    answers: {starter: turns normally, gauge: empty, warning lights: [engine symbol, fuel pump symbol]}
    expect: {fault is no fuel: 0.94}
  - name: a silent pump
    answers: {starter: turns normally, gauge: low, petrol smell: no, pump hum: no 0.9}
    expect: {fault is fuel pump: 0.741, fault is no fuel: 0.35}
  - name: a blocked filter
    answers:
      starter: starts but dies
      gauge: plenty
      petrol smell: no
      pump hum: yes
      recent symptoms: loss of power
    expect: {fault is fuel filter: 0.6}
  - name: the wrong fuel
    answers: {starter: starts but dies, gauge: plenty, just refuelled: yes}
    expect: {fault is wrong fuel: 0.75}
  - name: a damp morning
    answers: {starter: turns normally, petrol smell: yes, recent symptoms: misfires, weather: damp}
    expect: {fault is ignition: 0.761, fault is flooded engine: 0.55}
  - name: it stopped without warning
    answers: {starter: turns normally, warning lights: engine symbol, recent symptoms: sudden stop}
    expect: {fault is engine sensor: 0.75}
  - name: nothing fits
    answers:
      starter: turns normally
      warning lights: none
      gauge: plenty
      pump hum: yes
      recent symptoms: none
    expect: {fault is beyond these rules: 0.5}
