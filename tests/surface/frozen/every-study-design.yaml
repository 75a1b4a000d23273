version: 1
inputs: [predictions.csv]
truth: status
score: ["risk_{horizon}"]
time: years
horizon: [1, 5]
censored: alive
positive: relapse
outputs:
  - {show: roc, path: a.png, horizon: 5}
