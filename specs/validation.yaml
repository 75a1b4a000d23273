# An external validation (TRIPOD+AI): two risk models in six centres.
version: 1
title: External validation of two models of relapse
inputs: [../examples/data/validation.csv]
truth: relapse
score: [basic, full]
metrics: [auc, oe_ratio, calibration_intercept, calibration_slope, ici, scaled_brier, net_benefit(0.2)]
ci: auto
compare: {method: auto}
terms: clinical
names: {basic: Basic model, full: Full model, centre: Centre, relapse=1: Relapse, relapse=0: No relapse}
outputs:
  - {show: metrics, path: out/validation/performance.docx, caption: Performance in all centres, bold: false}
  - {show: metrics, path: out/validation/performance.tex, caption: Performance in all centres, bold: false}
  - {show: calibration, path: out/validation/calibration.tiff, smooth: true, size: [7, 4.3], dpi: 300}
  - {show: calibration, path: out/validation/calibration.tex, smooth: true}
  - {show: decision, path: out/validation/decision.eps, xlim: [0, 0.5], size: [3.5, 3], ci: auto}
  - {show: distribution, path: out/validation/risks.pdf, xlabel: Predicted risk}
  - {show: metrics, path: out/validation/combined.docx, combine: {centre: random_effects}, metrics: [auc, oe_ratio]}
  - {show: forest, path: out/validation/centres.tex, combine: {centre: random_effects}, metrics: [auc, oe_ratio]}
  - {show: forest, path: out/validation/centres.pdf, combine: {centre: random_effects}, metrics: [auc, oe_ratio]}
  - {show: report, path: out/validation/report.docx}
  - {show: report, path: out/validation/report.tex}
