version: 1
inputs: [{path: log.jsonl, rename: {data.gold: gold}}, {path: more.sav, value_labels: false}]
join: {inputs: [verdicts.sav], by_position: true}
truth: gold
prediction: answer
proxy: judge.verdict
abstain: [unsure, null]
abstentions: exclude
by: [{column: week, period: true}]
drift: {against: {week: 1}, columns: [answer], bins: 5, metrics: [psi]}
require:
  - {metric: psi, max: 0.2, last: 2, min_rows: 50, severity: warn}
  - {metric: selection_rate, ratio: sex, min: 0.8}
outputs:
  - {show: drift, path: a.png}
