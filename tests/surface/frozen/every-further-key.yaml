version: 1
inputs:
  - {path: "s3://bucket/runs/{dataset}/*.txt", columns: [id, a, b], missing_values: [-999, unknown], quote: none}
  - {path: table, format: delta}
  - {path: more.arff, format: arff}
  - {path: more.npz, format: npz}
join: [{inputs: [labels.csv], on: [id], take: [outcome]}]
truth: outcome
score: [a, b]
ratings: {b: [low, high]}
task: classification
tasks: [dataset]
positive: {first: ill, second: 1}
classes: {first: [ill, well], second: [0, 1]}
by: [site, {column: day, every: 1w}, {column: week, period: true}]
frequency: count
folds: [seed, fold]
transform: sigmoid
threshold: {a: [youden, sensitivity(0.9), 0.5], b: high}
choose_on: {split: validation}
choose_by: [site]
ci: auto
stratify: true
names: {a: Model A, site=1: North}
terms: clinical
compare: {method: auto, reference: random, alternative: greater, margin: 0.05}
rank: {reference: a, post_hoc: z}
slices: {over: [sex, age], metric: recall, depth: 2, adjust: bh, by: [site]}
require:
  - {metric: auc, versus: a, min: -0.005, bound: lower, by: []}
  - {metric: recall, gap: sex, max: 0.05, undefined: skip}
outputs:
  - {show: calibration, path: a.tiff, smooth: true, binning: quantile, size: [3.5, 3], dpi: 600, xlabel: X, ylabel: Y}
  - {show: metrics, path: b.docx, across: predictor, reference: a, bold: false, names: {auc: C}, terms: standard}
  - {show: rank, path: c.tex, test: wilcoxon}
  - {show: slices, path: d.eps, over: [sex], depth: 1}
  - {show: gain, path: e.md, bins: 10}
  - {show: decision, path: f.pdf}
  - {show: distribution, path: g.pdf}
  - {show: forest, path: h.tex}
  - {show: trend, path: i.tex}
  - {show: report, path: j.html, explorer: false}
  - {show: report, path: k.md}
