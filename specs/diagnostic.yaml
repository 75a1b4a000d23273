# A diagnostic accuracy study (STARD): two markers and a rating, at chosen and pre-specified cut-offs.
version: 1
title: Diagnostic accuracy for malignancy
inputs: [../examples/data/diagnostic.csv]
truth: diagnosis
positive: malignant
score: [texture, smoothness, concavity]
ratings: {concavity: [absent, slight, moderate, marked, severe]}
threshold: {texture: [youden, 25], smoothness: [youden, 0.14], concavity: [moderate, marked]}
metrics: [sensitivity, specificity, ppv, npv, positive_likelihood_ratio, negative_likelihood_ratio, diagnostic_odds_ratio]
ci: auto
terms: clinical
names: {predictor: Test, texture: Texture, smoothness: Smoothness, concavity: Concavity, size: Tumour size}
outputs:
  - {show: metrics, path: out/diagnostic/accuracy.docx, caption: Accuracy at each cut-off, digits: 2, percent: true}
  - {show: metrics, path: out/diagnostic/accuracy.tex, caption: Accuracy at each cut-off, digits: 2}
  - {show: metrics, path: out/diagnostic/areas.docx, metrics: [auc, partial_auc_above_recall(0.8)], bold: false}
  - {show: flow, path: out/diagnostic/flow.docx, caption: Flow of participants}
  - {show: thresholds, path: out/diagnostic/cutoffs.docx, rules: [youden, sensitivity(0.9)], ci: bootstrap}
  - {show: confusion, path: out/diagnostic/two-by-two.docx}
  - {show: compare, path: out/diagnostic/subgroups.docx, between: size, caption: AUC by tumour size}
  - {show: forest, path: out/diagnostic/subgroups.eps, metrics: [auc], by: [size]}
  - {show: roc, path: out/diagnostic/roc.tiff, thresholds: [youden], size: [3.5, 4.2], dpi: 600, notes: false}
  - {show: report, path: out/diagnostic/report.docx}
  - {show: report, path: out/diagnostic/report.tex}
