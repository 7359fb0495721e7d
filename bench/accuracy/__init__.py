"""Our presets and the peers on the same splits."""
