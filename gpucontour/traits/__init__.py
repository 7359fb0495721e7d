"""What a botanist measures of a leaf: its scale, blade, stalk, margin and shape."""
