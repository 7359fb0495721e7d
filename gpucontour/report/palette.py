"""Okabe and Ito's colours, which people with any common colour blindness can tell apart, and two greys."""

BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE = COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#cc79a7",
)
INK, GREY = "#1a1a1a", "#6b6b6b"
