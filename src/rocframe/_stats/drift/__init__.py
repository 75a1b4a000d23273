"""How far a column has moved in each group from the reference rows."""
