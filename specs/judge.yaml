# How well does a model judge answers, and under which prompt? The example's verdicts are all simulated.
version: 1
title: A judge under three prompts
inputs: [../examples/data/judge.jsonl]
truth: data.expected
missing: {truth: drop}  # most answers have no reference verdict
prediction: judge.verdict
positive: fail
abstain: unsure
by: [prompt]
cluster: item
metrics: [accuracy, recall, specificity, kappa, selection_rate]
ci: auto
compare: {between: prompt, reference: plain, pair_on: item, metric: accuracy}
names: {prompt: Prompt, recall: Faults found, selection_rate: Share failed}
require:
  - {metric: answer_rate, min: 0.9}
  - {metric: recall, bound: lower, min: 0.7, where: {prompt: rubric}}
outputs:
  - {show: metrics, path: out/judge/agreement.md}
  - {show: confusion, path: out/judge/confusion.png}
  - {show: report, path: out/judge/report.html}
