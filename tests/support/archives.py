"""Build ZIP archives of pages and layout files."""

import io
import zipfile

from PIL import Image

from support.samples import generate_page

PAGE_XML = """<PcGts><Page imageFilename="{}"><TextRegion><Coords points="0,0 700,0 700,400 0,400"/></TextRegion>
</Page></PcGts>"""


def encode_png(writer="Ada", seed=1):
    buffer = io.BytesIO()
    Image.fromarray(generate_page(writer, seed)).save(buffer, "PNG")
    return buffer.getvalue()


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as zip_file:
        for name, content in members.items():
            zip_file.writestr(name, content)
    return path
