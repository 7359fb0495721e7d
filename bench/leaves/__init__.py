"""How well and how fast leaves are found, measured and named on sheets as people make them."""
