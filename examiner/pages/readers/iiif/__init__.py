"""IIIF manifests, image services and downloads."""
