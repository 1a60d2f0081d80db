# Made-up plants, model-labelled, each with the signs that its disease is named for.
rulebase: soybean.rules
cases:
  - name: nothing known
    answers: {}
    expect: {disease is brown-spot: 0.135, disease is herbicide-injury: 0.012}  # 92 and 8 of 683 plants
  - name: mildew on top of the leaves
    answers: {leaf-mild: upper-surf, stem: norm}
    expect: {disease: powdery-mildew}
  - name: mildew under the leaves
    answers: {leaf-mild: lower-surf, mold-growth: present}
    expect: {disease: downy-mildew}
  - name: black inside the stem
    answers: {int-discolor: black, sclerotia: present}
    expect: {disease: charcoal-rot}
  - name: brown inside the stem
    answers: {int-discolor: brown, stem: abnorm}
    expect: {disease: brown-stem-rot}
  - name: cysts on the roots
    answers: {roots: galls-cysts, plant-growth: abnorm}
    expect: {disease: cyst-nematode}
