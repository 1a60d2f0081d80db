rulebase: flu.rules
dialog:
  - ask: headache
    answer: yes
    expect: {illness is flu: 0.3380, illness is allergy: 0.3451, illness is cold: 0.3169}
  - ask: runny nose
    answer: yes
    expect: {illness is flu: 0.1892, illness is allergy: 0.5151, illness is cold: 0.2957}
  - ask: fever
    answer: yes
    expect: {illness is flu: 0.4514, illness is allergy: 0.0000, illness is cold: 0.5486}
  - do: whynot allergy
    shows: "fever: speaks against it"
