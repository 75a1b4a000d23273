"""A few true labels and many cheap ones. `estimate.py` has the estimator, and `labels.py` what it assumes."""
