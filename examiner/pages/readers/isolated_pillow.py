"""A second instance of Pillow's Python modules, whose settings are separate from those of `PIL`.

Pillow's pixel limit, its registry of formats and `LOAD_TRUNCATED_IMAGES` are module globals, and those of `PIL` belong
to the program that imports Examiner. Constructing the plugin classes directly does not avoid them: the JPEG, TIFF,
WebP, GIF and AVIF plugins and `Image.crop` each read `Image.MAX_IMAGE_PIXELS` themselves.

Pillow imports its own modules only by relative name, so the same files can be imported again as another package. The
readers import `Image` from here. Its images behave like those of `PIL.Image`, but are not instances of that class.
"""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING

import PIL
from pillow_heif import HeifImageFile

from examiner.pages import limits

__all__ = ["FORMATS", "Image"]

# In the order in which they are tried. HEIF precedes AVIF, which accepts some of the same brands.
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "JPEG2000", "GIF", "HEIF", "AVIF")

_PACKAGE_NAME = "_examiner_pillow"
_PLUGIN_PREFIXES = ("Jpeg", "Png", "Tiff", "WebP", "Bmp", "Jpeg2K", "Gif", "Avif")
_SHARED_ATTRIBUTE_NAMES = ("__version__", "_plugins", "UnidentifiedImageError")  # all that PIL/__init__.py defines
_SHARED_EXTENSION_NAMES = ("_imaging", "_webp", "_avif")  # A C extension must be initialized only once.
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs", b"mif1", b"msf1")


def _create_package() -> ModuleType:
    """Create the package `_PACKAGE_NAME`, whose submodules are found in the directory of `PIL`."""
    spec = ModuleSpec(_PACKAGE_NAME, loader=None, is_package=True)
    spec.submodule_search_locations = list(PIL.__path__)
    package = module_from_spec(spec)
    for name in _SHARED_ATTRIBUTE_NAMES:
        setattr(package, name, getattr(PIL, name))
    for name in _SHARED_EXTENSION_NAMES:
        with suppress(ImportError):  # Pillow can be built without WebP or AVIF.
            sys.modules[f"{_PACKAGE_NAME}.{name}"] = import_module(f"PIL.{name}")
    return package


def _has_heif_signature(header: bytes) -> bool:
    return header[4:8] == b"ftyp" and header[8:12] in _HEIF_BRANDS


def _import_image_module() -> ModuleType:
    """Import the separate `Image` module, with Examiner's pixel limit and a plugin for each of `FORMATS`."""
    sys.modules[_PACKAGE_NAME] = _create_package()
    image_module = import_module(f"{_PACKAGE_NAME}.Image")
    vars(image_module)["MAX_IMAGE_PIXELS"] = limits.MAX_PIXEL_COUNT
    for prefix in _PLUGIN_PREFIXES:
        import_module(f"{_PACKAGE_NAME}.{prefix}ImagePlugin")
    image_module.register_open(HeifImageFile.format, HeifImageFile, _has_heif_signature)
    return image_module


if TYPE_CHECKING:
    from PIL import Image
else:
    Image = _import_image_module()
