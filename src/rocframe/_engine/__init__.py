"""From a problem's rows to the two things that every formula reads: tie blocks and totals."""
