"""Keypoints, local descriptors and their aggregation."""
