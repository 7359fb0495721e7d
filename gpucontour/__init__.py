"""Learn plant species from labelled pictures by their contours."""
