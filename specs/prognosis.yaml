# Two prognostic models of relapse, with censoring and death as a competing event.
version: 1
title: Validation of two prognostic models
inputs: [../examples/data/prognosis.csv]
truth: status
positive: relapse
censored: censored
time: years
horizon: 5
score: ["clinical_{horizon}", "full_{horizon}"]
metrics: [auc, uno_c, brier, oe_ratio, calibration_slope, net_benefit(0.3)]
ci: auto
compare: {metric: [auc, brier]}
terms: clinical
names: {clinical: Clinical model, full: Full model, horizon: Years}
outputs:
  - {show: metrics, path: out/prognosis/performance.docx, horizon: [1, 3, 5], caption: Performance by horizon}
  - {show: compare, path: out/prognosis/comparison.docx}
  - {show: trend, path: out/prognosis/over-time.tex, horizon: [1, 3, 5], metrics: [auc, oe_ratio]}
  - {show: trend, path: out/prognosis/over-time.png, horizon: [1, 3, 5], metrics: [auc, oe_ratio]}
  - {show: calibration, path: out/prognosis/calibration.tex, smooth: true}
  - {show: calibration, path: out/prognosis/calibration.png, smooth: true}
  - {show: decision, path: out/prognosis/decision.png}
  - {show: report, path: out/prognosis/report.docx}
  - {show: report, path: out/prognosis/report.html}
