LATEX = pdflatex -interaction=batchmode -halt-on-error -output-directory=out

# A failed requirement still writes its outputs, and must fail the next build too.
.DELETE_ON_ERROR:

out/paper.pdf: paper.tex out/manifest.json
	$(LATEX) paper.tex
	$(LATEX) paper.tex

out/manifest.json: spec.yaml predictions.csv
	rocframe apply spec.yaml
