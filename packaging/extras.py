"""The icon and the third-party licences that go into a bundle."""

import re
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

_QT = """Qt and PySide6 are used under the GNU LGPL, version 3: https://www.gnu.org/licenses/lgpl-3.0.html
They are separate shared libraries in this bundle, and may be replaced. Their source is at https://download.qt.io
Python is used under its own licence: https://docs.python.org/3/license.html
The models' training data are credited in the cards beside the models.
"""
_HEIF = """HEIC is read with pillow-heif. Its source is BSD-3-Clause, but its wheels, bundled here, are under
the GNU GPL, version 2, because they include x265: https://www.gnu.org/licenses/old-licenses/gpl-2.0.html
They also include libheif and libde265, under the GNU LGPL, version 3. Whoever redistributes this bundle must comply
with those licences. The addresses of the source code are in the pillow-heif section below.
"""


def write_icon(drawing: Path, folder: Path) -> Path:
    """PyInstaller turns the PNG into each platform's own format."""
    reader = QImageReader(str(drawing))
    reader.setScaledSize(QSize(512, 512))
    reader.read().save(str(folder / "icon.png"))
    return folder / "icon.png"


def write_licences(folder: Path) -> Path:
    sections = [_QT, _HEIF]
    for name, package in sorted(_needed("handwriting-examiner", {}).items()):
        terms = package.metadata.get("License-Expression") or package.metadata.get("License") or "see below"
        files = [
            file
            for file in package.files or []
            if re.search(r"(?i)licen[cs]e|copying|notice", str(file)) and file.suffix not in (".py", ".pyc")
        ]
        texts = [file.locate().read_text("utf-8", errors="replace") for file in files]
        sections.append("\n\n".join([f"{'=' * 78}\n{name} {package.version}: {terms}", *texts]))
    (folder / "THIRD-PARTY-LICENCES.txt").write_text("\n\n".join(sections), "utf-8")
    return folder / "THIRD-PARTY-LICENCES.txt"


def _needed(name: str, found: dict[str, metadata.Distribution]) -> dict[str, metadata.Distribution]:
    for requirement in map(Requirement, metadata.requires(name) or []):
        if requirement.name.lower() not in found and (
            not requirement.marker or requirement.marker.evaluate({"extra": ""})
        ):
            found[requirement.name.lower()] = metadata.distribution(requirement.name)
            _needed(requirement.name, found)
    return found
