"""What the benchmarks share: options, data sets, measuring a command, and reporting."""
