"""Detect camera RAW files, of which an image library would return only the embedded preview."""

from collections.abc import Container

from examiner.core.errors import UnreadableFileError

_MESSAGE = "it is a camera RAW file; export it as TIFF or JPEG at full size"
_SIGNATURES = (  # (offset, bytes)
    (8, b"CR\x02\0"),  # Canon CR2
    (4, b"ftypcrx "),  # Canon CR3
    (6, b"HEAPCCDR"),  # Canon CRW
    (0, b"FUJIFILMCCD-RAW"),  # Fujifilm RAF
    (0, b"\0MRM"),  # Minolta MRW
    (0, b"IIRO"),  # Olympus ORF
    (0, b"IIRS"),
    (0, b"MMOR"),
    (0, b"IIU\0"),  # Panasonic RW2, Leica RWL
    (8, b"IIIICwaR"),  # Phase One IIQ
    (0, b"FOVb"),  # Sigma X3F
)
_RAW_PHOTOMETRICS = (32803, 34892)  # color filter array, LinearRaw
_RAW_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)  # Sony, Epson, Samsung, Nikon, Kodak, Pentax
_DNG_VERSION_TAG = 50706


def reject_raw_header(header: bytes) -> None:
    """Raise UnreadableFileError if a file that begins with `header` is camera RAW."""
    if any(header.startswith(signature, offset) for offset, signature in _SIGNATURES):
        raise UnreadableFileError(_MESSAGE)


def reject_raw_directory(photometric: int, compression: int, tag_codes: Container[int], is_preview: bool) -> None:
    """Raise UnreadableFileError for a TIFF directory of sensor data (DNG, NEF, ARW, PEF and others) or a DNG's preview.

    Make and Model are not evidence of RAW: an exported TIFF retains them.
    """
    is_dng_preview = is_preview and _DNG_VERSION_TAG in tag_codes
    if photometric in _RAW_PHOTOMETRICS or compression in _RAW_COMPRESSIONS or is_dng_preview:
        raise UnreadableFileError(_MESSAGE)
