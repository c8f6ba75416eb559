import io

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name
from support.samples import generate_page

from examiner.pages.readers import decode
from examiner.pages.readers.decode import count_pages, read_page

GRAY = np.ascontiguousarray(generate_page("Cy", 9)[:300, :600])
PAGE_BOX = [0, 0, 144, 72]  # 2 x 1 inches, so GRAY has 300 dpi
FULL_PAGE = "q 144 0 0 72 0 0 cm /Scan Do Q "
ZIGZAG = "10 10 m " + " ".join(f"{10 + 4 * index} {10 + 40 * (index % 2)} l" for index in range(30)) + " S "
TEXT = "BT /Font 8 Tf 5 5 Td (ABC-000123) Tj ET "


@pytest.fixture
def document():
    with pikepdf.new() as document:
        yield document


def create_image(document, pixels, **entries):
    height, width = pixels.shape
    entries |= {"Width": width, "Height": height, "ColorSpace": Name.DeviceGray, "BitsPerComponent": 8}
    return document.make_stream(pixels.tobytes(), Subtype=Name.Image, **entries)


def create_paper(document, dpi):
    return create_image(document, np.full((dpi, 2 * dpi), 250, np.uint8))


def create_form(document, content, box, matrix=(1, 0, 0, 1, 0, 0), **xobjects):
    resources = Dictionary(XObject=Dictionary(**xobjects))
    return document.make_stream(content.encode(), Subtype=Name.Form, BBox=box, Matrix=list(matrix), Resources=resources)


def add_page(document, content, **xobjects):
    page = document.add_blank_page(page_size=PAGE_BOX[2:]).obj
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    page.Contents = document.make_stream(content.encode())
    page.Resources = Dictionary(XObject=Dictionary(**xobjects), Font=Dictionary(Font=font))
    return page


def encode_pdf(document, **options):
    stream = io.BytesIO()
    document.save(stream, object_stream_mode=pikepdf.ObjectStreamMode.generate, **options)
    return stream.getvalue()


def assert_renders_handwriting(content, dpi=300):
    page = read_page(content)
    assert page.gray.shape == GRAY.shape
    assert page.dpi == dpi
    assert np.corrcoef(page.gray.ravel(), GRAY.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("key", ["Mask", "SMask"])
def test_read_page_uses_resolution_of_mask(document, key):
    mask = create_image(document, 255 - GRAY)
    if key == "Mask":
        bits = np.packbits(GRAY > 150, axis=1).tobytes()
        mask = document.make_stream(bits, Subtype=Name.Image, Width=600, Height=300, ImageMask=True)
    ink = create_image(document, np.zeros((50, 100), np.uint8), **{key: mask})
    add_page(document, "144 0 0 72 0 0 cm /Paper Do /Ink Do", Paper=create_paper(document, 75), Ink=ink)
    assert_renders_handwriting(encode_pdf(document))


def test_read_page_uses_resolution_of_strips(document):
    strips = {f"S{index}": create_image(document, strip) for index, strip in enumerate(np.split(GRAY, 25))}
    content = "".join(f"q 72 0 0 1.44 0 {1.44 * (24 - index):.2f} cm /S{index} Do Q " for index in range(25))
    add_page(document, content, **strips).MediaBox = [0, 0, 72, 36]
    assert_renders_handwriting(encode_pdf(document), dpi=600)


def test_read_page_applies_matrices_of_nested_forms(document):
    scan = create_image(document, GRAY)
    inner = create_form(document, "600 0 0 300 0 0 cm /Scan Do", [0, 0, 600, 300], (0.5, 0, 0, 0.5, 0, 0), Scan=scan)
    outer = create_form(document, "2 0 0 2 0 0 cm /Inner Do", [0, 0, 600, 300], Inner=inner)
    add_page(document, "0.24 0 0 0.24 0 0 cm /Outer Do", Outer=outer)
    assert_renders_handwriting(encode_pdf(document))


def test_read_page_uses_resolution_of_inline_image(document):
    image = f"BI /W 600 /H 300 /BPC 8 /CS /G /F /AHx ID {GRAY.tobytes().hex()}> EI"
    add_page(document, f"72 0 0 36 0 0 cm {image}").MediaBox = [0, 0, 72, 36]
    assert_renders_handwriting(encode_pdf(document), dpi=600)


def test_read_page_uses_finer_axis_of_stretched_image(document):
    add_page(document, FULL_PAGE, Scan=create_image(document, GRAY[::2]))
    assert_renders_handwriting(encode_pdf(document))


@pytest.mark.parametrize("is_vector", [False, True])
def test_read_page_applies_user_unit(document, is_vector):
    page = add_page(document, ZIGZAG if is_vector else "72 0 0 36 0 0 cm /Scan Do", Scan=create_image(document, GRAY))
    page.MediaBox = [0, 0, 72, 36]
    page.UserUnit = 2
    rendered = read_page(encode_pdf(document))
    assert (rendered.gray.shape, rendered.dpi) == (GRAY.shape, 300)


@pytest.mark.parametrize("subtype", ["/Widget", "/Stamp"])
def test_read_page_renders_annotation_at_its_resolution(document, subtype):
    page = add_page(document, FULL_PAGE, Scan=create_paper(document, 72))
    appearance = create_form(document, "10 0 0 10 0 0 cm /Scan Do", [0, 0, 10, 10], Scan=create_image(document, GRAY))
    entries = {"FT": Name.Sig, "T": "signature", "F": 4, "Rect": PAGE_BOX, "AP": Dictionary(N=appearance), "P": page}
    annotation = document.make_indirect(Dictionary(Type=Name.Annot, Subtype=Name(subtype), **entries))
    page.Annots = [annotation]
    if subtype == "/Widget":
        document.Root.AcroForm = Dictionary(Fields=[annotation])
    assert_renders_handwriting(encode_pdf(document))


@pytest.mark.parametrize(
    ("scan_dpi", "content", "expected_dpi"),
    [
        (72, FULL_PAGE + ZIGZAG, 300),
        (72, FULL_PAGE + TEXT, 300),
        (600, FULL_PAGE + ZIGZAG, 600),
        (72, FULL_PAGE + "3 Tr " + TEXT, 72),
        (72, TEXT + FULL_PAGE, 72),
        (200, FULL_PAGE + TEXT, 200),
        (200, "1 g 0 0 144 72 re f " + FULL_PAGE, 200),
        (200, FULL_PAGE + "8 0 0 4 0 0 cm /Logo Do", 200),
        (200, FULL_PAGE + "24 0 0 12 0 0 cm /Logo Do", 300),
        (200, TEXT + "24 0 0 12 0 0 cm /Logo Do", 300),
    ],
)
def test_read_page_selects_resolution_for_mixed_content(document, scan_dpi, content, expected_dpi):
    add_page(document, content, Scan=create_paper(document, scan_dpi), Logo=create_image(document, GRAY))
    assert read_page(encode_pdf(document)).gray.shape == (expected_dpi, 2 * expected_dpi)


def test_read_page_skips_malformed_objects(document):
    broken = document.make_stream(b"not deflate", Subtype=Name.Form, BBox=PAGE_BOX, Filter=Name.FlateDecode)
    recursive = create_form(document, "/Self Do", PAGE_BOX)
    recursive.Resources.XObject.Self = recursive
    content = "Q /Missing Do /Broken Do /Self Do " + FULL_PAGE
    page = add_page(document, content, Scan=create_image(document, GRAY), Broken=broken, Self=recursive)
    page.Annots = [None, 7, Dictionary(Subtype=Name.Stamp, Rect=[1], AP=Dictionary(N=recursive))]
    assert_renders_handwriting(encode_pdf(document))


def test_read_page_accepts_owner_password_and_leading_bytes(document):
    add_page(document, FULL_PAGE, Scan=create_image(document, GRAY))
    assert_renders_handwriting(b"\xef\xbb\xbf\n" + encode_pdf(document, encryption=pikepdf.Encryption(owner="secret")))


@pytest.fixture
def read_sizes(monkeypatch):
    sizes = []

    class CountingStream(io.BytesIO):
        def read(self, size=-1):
            data = super().read(size)
            sizes.append(len(data))
            return data

    monkeypatch.setattr(decode, "open_source", CountingStream)
    return sizes


def test_read_page_reads_linear_byte_count_for_all_pages(document, read_sizes):
    byte_counts = []
    for page_count in (100, 400):
        while len(document.pages) < page_count:
            add_page(document, FULL_PAGE, Scan=create_paper(document, 4))
        content = encode_pdf(document)
        read_sizes.clear()
        assert [read_page(content, index + 1).gray.shape for index in range(page_count)] == [(4, 8)] * page_count
        byte_counts.append(sum(read_sizes))
    assert byte_counts[1] < 6 * byte_counts[0]


def test_read_page_streams_only_requested_page(document, read_sizes):
    for _ in range(40):
        add_page(document, FULL_PAGE, Scan=create_image(document, GRAY))
    content = encode_pdf(document, compress_streams=False)
    assert count_pages(content) == 40
    assert np.array_equal(read_page(content, 20).gray, GRAY)
    assert sum(read_sizes) < len(content) / 5
