"""The paths of the shipped models, icons and templates."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_INSTALLED_DIRECTORY = _PACKAGE_DIRECTORY / "_resources"  # in a wheel or a bundle
_CHECKOUT_DIRECTORY = _PACKAGE_DIRECTORY.parent / "resources"

RESOURCE_DIRECTORY = _INSTALLED_DIRECTORY if _INSTALLED_DIRECTORY.is_dir() else _CHECKOUT_DIRECTORY
MODEL_DIRECTORY = RESOURCE_DIRECTORY / "models"
