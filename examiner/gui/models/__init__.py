"""The window's state. Models import QtCore only."""
