version: 1
inputs: [predictions.csv]
truth: y
score: [a, b]
missing: {truth: drop, score: drop_each}
colours: {a: teal, b: "#aa3377"}
outputs:
  - {show: metrics, path: a.docx, percent: true, score: [a], where: {site: north}}
  - {show: confusion, path: b.png, normalize: true, notes: false, colours: {a: red}}
  - {show: flow, path: c.docx}
  - {show: reliability, path: d.tex}
