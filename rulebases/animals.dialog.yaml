rulebase: animals.rules
dialog:
  - ask: covering
    answer: feathers
  - ask: grounded
    answer: unknown
    expect: {flies: 1}  # an exception that is unknown does not stop a rule
  - ask: swims
    answer: yes
    expect: {animal is duck: 1, animal is penguin: -1}
  - do: set grounded=yes
    expect: {animal is duck: -1, animal is penguin: 1}
  - do: whynot duck
    shows: "grounded: true"
cases:
  - name: bat
    answers: {covering: fur, wings: yes}
    expect: {animal is bat: 1}
  - name: platypus
    answers: {covering: fur, swims: yes, lays eggs: yes}
    expect: {animal is platypus: 1}
  - name: otter
    answers: {covering: fur, swims: yes, lays eggs: no}
    expect: {animal is otter: 1}
  - name: dolphin
    answers: {covering: bare skin, swims: yes, lays eggs: no, gills: no}
    expect: {animal is dolphin: 1}
  - name: owl
    answers: {covering: feathers, night: yes, swims: no}
    expect: {animal is owl: 1}
  - name: ostrich
    answers: {covering: feathers, grounded: yes, swims: no}
    expect: {animal is ostrich: 1}
  - name: turtle
    answers: {covering: scales, gills: no, shell: yes}
    expect: {animal is turtle: 1}
  - name: snake
    answers: {covering: scales, legs: 0}
    expect: {animal is snake: 1}
  - name: carp
    answers: {covering: scales, gills: yes}
    expect: {animal is carp: 1}
  - name: frog
    answers: {covering: bare skin, lays eggs: yes, gills: no, legs: 4}
    expect: {animal is frog: 1}
