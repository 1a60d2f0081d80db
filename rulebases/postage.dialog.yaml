rulebase: postage.rules
dialog:
  - {ask: zone, answer: home}
  - {ask: weight, answer: 12.4}
  - ask: express
    answer: no
    expect: {price: 9.70, days: 4}  # 7.90 + 0.60 × 3
cases:
  - name: 2 kg is still a small parcel
    answers: {zone: home, weight: 2, express: no}
    expect: {price: 4.50, days: 3}
  - name: just over 2 kg
    answers: {zone: home, weight: 2.01, express: no}
    expect: {price: 7.90, days: 3}
  - name: express at home
    answers: {zone: home, weight: 10, express: yes}
    expect: {price: 12.50, days: 1}
  - name: heavy express at home
    answers: {zone: home, weight: 30, express: yes}
    expect: {price: 30.50, days: 1}  # 12.50 + 0.90 × 20
  - name: small to Europe
    answers: {zone: europe, weight: 0.5, express: no}
    expect: {price: 11.00, days: 6}
  - name: large to Europe
    answers: {zone: europe, weight: 5, express: no}
    expect: {price: 15.50, days: 8}  # 11 + 1.50 × 3
  - name: express to Europe
    answers: {zone: europe, weight: 3.2, express: yes}
    expect: {price: 32.00, days: 2}  # 24 + 2 × 4
  - name: beyond Europe, express makes no difference
    answers: {zone: world, weight: 1}
    expect: {price: 29.00, days: 12}
  - name: large beyond Europe
    answers: {zone: world, weight: 4.5, express: yes}
    expect: {price: 48.50, days: 15}  # 29 + 6.50 × 3
