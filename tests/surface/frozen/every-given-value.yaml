version: 1
inputs: [runs.csv]
value: error
better: lower
by: [dataset]
combine: {seed: mean}
rank: {between: model, failed: last}
outputs:
  - {show: metrics, path: a.csv, combine: {seed: weighted_mean}}
