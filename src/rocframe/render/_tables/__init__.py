"""Tables as a paper would lay them out, and the formats that they are written in."""
