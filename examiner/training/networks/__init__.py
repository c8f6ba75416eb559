"""The neural networks, with their losses and datasets."""
