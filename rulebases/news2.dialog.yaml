# Made-up patients. Each sum is in the order of the tables.
rulebase: news2.rules
dialog:
  - {ask: respiration, answer: 22, expect: {respiration points: 2}}
  - {ask: scale, answer: 1}
  - {ask: saturation, answer: 95, expect: {saturation points: 1}}
  - {ask: oxygen, answer: no}
  - {ask: systolic, answer: 105}
  - {ask: pulse, answer: 95}
  - {ask: consciousness, answer: alert}
  - ask: temperature
    answer: 38.4
    expect: {score: 6, risk: medium}  # 2 + 1 + 0 + 1 + 1 + 0 + 1
cases:
  - name: every reading is normal
    answers: &well
      {respiration: 16, scale: 1, saturation: 98, oxygen: no, systolic: 120, pulse: 70, consciousness: alert, temperature: 37}
    expect: {score: 0, risk: low}
  - name: the highest total that is low
    answers: {<<: *well, respiration: 11, saturation: 93, pulse: 50}
    expect: {score: 4, risk: low}  # 1 + 2 + 0 + 0 + 1 + 0 + 0
  - name: new confusion alone is a red score
    answers: {<<: *well, consciousness: confused}
    expect: {score: 3, risk: low-medium}
  - name: a red score in a total of 4
    answers: {<<: *well, systolic: 220, temperature: 36.0}
    expect: {score: 4, risk: low-medium}  # 0 + 0 + 0 + 3 + 0 + 0 + 1
  - name: a red score in a total of 5
    answers: {<<: *well, respiration: 8, systolic: 100}
    expect: {score: 5, risk: medium}  # 3 + 0 + 0 + 2 + 0 + 0 + 0
  - name: the lowest total that is high
    answers: {<<: *well, saturation: 91, pulse: 111, temperature: 39.1}
    expect: {score: 7, risk: high}  # 0 + 3 + 0 + 0 + 2 + 0 + 2
  - name: the highest total
    answers:
      {respiration: 25, scale: 1, saturation: 85, oxygen: yes, systolic: 90, pulse: 131, consciousness: pain, temperature: 35.0}
    expect: {score: 20, risk: high}  # 3 + 3 + 2 + 3 + 3 + 3 + 3
  - name: scale 2, far below the target, with a slow pulse
    answers: {<<: *well, scale: 2, saturation: 83, pulse: 40}
    expect: {score: 6, risk: medium}  # 0 + 3 + 0 + 0 + 3 + 0 + 0
  - name: scale 2, 85% on air
    answers: {<<: *well, scale: 2, saturation: 85}
    expect: {score: 2, risk: low}
  - name: scale 2, 87% on air
    answers: {<<: *well, scale: 2, saturation: 87}
    expect: {score: 1, risk: low}
  - name: scale 2, 97% on air
    answers: {<<: *well, scale: 2, saturation: 97}
    expect: {score: 0, risk: low}
  - name: scale 2, on target with oxygen
    answers: {<<: *well, scale: 2, saturation: 92, oxygen: yes}
    expect: {score: 2, risk: low}  # 0 + 0 + 2
  - name: scale 2, 93% with oxygen
    answers: {<<: *well, scale: 2, saturation: 93, oxygen: yes}
    expect: {score: 3, risk: low}  # 0 + 1 + 2
  - name: scale 2, 96% with oxygen
    answers: {<<: *well, scale: 2, saturation: 96, oxygen: yes}
    expect: {score: 4, risk: low}  # 0 + 2 + 2
  - name: scale 2, 97% with oxygen
    answers: {<<: *well, scale: 2, saturation: 97, oxygen: yes}
    expect: {score: 5, risk: medium}  # 0 + 3 + 2
  - name: a missing reading is not taken for a normal one
    answers: {<<: *well, pulse: null}
    expect: {score: null, risk: null}
