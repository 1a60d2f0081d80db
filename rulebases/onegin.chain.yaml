# Vowels and consonants in Eugene Onegin, as A. A. Markov counted them in 1913.
states: [vowel, consonant]
transitions:
  vowel: {vowel: 0.128, consonant: 0.872}
  consonant: {vowel: 0.663, consonant: 0.337}
