"""Rankings, likelihood ratios, decisions and metrics. This package produces numbers, not prose."""
