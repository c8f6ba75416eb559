# One PyInstaller recipe for Linux, Windows and macOS. From the project's folder:
#     uv run --exact --no-dev --with pyinstaller pyinstaller packaging/examiner.spec
import os
import sys
from importlib import metadata
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # PyInstaller imports packages while it analyzes them
HERE = Path(SPECPATH)
sys.path.insert(0, SPECPATH)
from extras import write_icon, write_licences

ROOT, WORK = HERE.parent, Path(workpath)
icon, licences = write_icon(ROOT / "resources" / "icon.svg", WORK), write_licences(WORK)
# Methods and tasks are imported by name, which PyInstaller cannot see.
modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in (ROOT / "examiner").rglob("[!_]*.py")]
# imagecodecs imports each codec by name. These are the ones that tifffile needs for scans.
codecs = [f"imagecodecs._{name}" for name in ("shared", "shared_cython", "imcd", "ccitt", "deflate", "zlib", "zstd", "lzma", "jpeg8", "jpeg2k")]

analysis = Analysis(
    [str(ROOT / "examiner" / "__main__.py")],
    pathex=[str(ROOT)],
    datas=[(str(ROOT / "resources"), "examiner/_resources"), *copy_metadata("handwriting-examiner"), *collect_data_files("skimage.morphology")],
    hiddenimports=[*modules, *codecs],
    # The extras stay out, for their size.
    excludes=["torch", "onnx", "onnxscript", "distributed", "dask", "tkinter", "matplotlib", "pytest", "readline"],
)
# A Python from conda brings newer libraries than the system's, such as expat, and only one of each name is bundled.
own = {path.name: str(path) for path in Path(sys.base_prefix, "lib").glob("*.so.*")}
analysis.binaries = [(name, own.get(name, source) if kind == "BINARY" else source, kind) for name, source, kind in analysis.binaries]
archive = PYZ(analysis.pure)
# On Windows and macOS one program cannot be both a window without a terminal and a command.
programs = [("examiner", True)] if sys.platform == "linux" else [("Examiner", False), ("examiner-cli", True)]
executables = [EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=None if sys.platform == "linux" else str(icon)) for name, console in programs]
folder = COLLECT(*executables, analysis.binaries, analysis.datas, name="examiner")

beside = [licences, ROOT / "LICENSE", *([HERE / "examiner.desktop", HERE / "install-menu-entry"] if sys.platform == "linux" else [])]
for file in beside:
    file.copy_into(folder.name, preserve_metadata=True)
if sys.platform == "darwin":
    BUNDLE(folder, name="Examiner.app", icon=str(icon), version=metadata.version("handwriting-examiner"), info_plist={"LSBackgroundOnly": False})
    for file in beside:
        file.copy_into(Path(DISTPATH) / "Examiner.app" / "Contents" / "Resources")
