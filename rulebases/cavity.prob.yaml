# A joint table of the weather and a cavity in a tooth.
cavity, weather:
  yes: {sunny: 0.144, rainy: 0.02, cloudy: 0.016, snow: 0.02}
  no: {sunny: 0.576, rainy: 0.08, cloudy: 0.064, snow: 0.08}
