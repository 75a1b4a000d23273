"""What is to be evaluated: the roles of columns, the kinds of task, options, findings and results."""
