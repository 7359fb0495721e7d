"""Files to labels: our presets beside the peers, on equal cores."""
