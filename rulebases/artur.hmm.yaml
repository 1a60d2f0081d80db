# Is Artur having fun or resting? Each hour, his room is quiet or there is an explosion. From a lecture.
states: [fun, rest]
start: {fun: 0.5, rest: 0.5}
transitions:
  fun: {fun: 0.9, rest: 0.1}
  rest: {fun: 0.3, rest: 0.7}
emissions:
  fun: {quiet: 0.6, explosion: 0.4}
  rest: {quiet: 0.95, explosion: 0.05}
