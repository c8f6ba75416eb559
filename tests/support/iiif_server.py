"""A IIIF server on loopback, and builders for the manifests that refer to it."""

import io
import json
import math
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from support.samples import generate_page


@cache
def render_source_image(name, size):
    """Return the full image of the service `name`, a number, resized to `size`, (width, height)."""
    return Image.fromarray(generate_page("Ada", int(name))).resize(size)


class IiifServer(ThreadingHTTPServer):
    """Serves `manifest`, an Image API service at `/<number>`, and its thumbnail at `/<number>.jpg`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}"
        self.manifest_url = f"{self.base_url}/manifest"
        self.manifest = {}
        self.size = (1200, 800)
        self.static_width = 200
        self.version = 3
        self.level = 2
        self.limits = {}  # declared in info.json, and enforced
        self.properties = {}  # other properties of info.json
        self.undeclared_max_width = math.inf  # a wider image is silently reduced
        self.get_error = lambda path: None  # returns a status code, or None to serve the path
        self.retry_after = None
        self.requests = []

    def build_image(self, number):
        service = {"id": f"{self.base_url}/{number}", "type": f"ImageService{self.version}"}
        return {"id": f"{self.base_url}/{number}.jpg", "type": "Image", "service": [service]}

    def set_manifest(self, bodies, presentation_version=3, canvas_size=None, **properties):
        """Create one canvas, labeled f1, f2 and so on, for each body. None creates a canvas without an image."""
        width, height = canvas_size or self.size
        canvases = []
        for number, body in enumerate(bodies, 1):
            canvas = {"label": f"f{number}", "width": width, "height": height}
            if body and presentation_version == 3:
                canvas["items"] = [{"items": [{"motivation": "painting", "body": body}]}]
            elif body:
                canvas["images"] = [{"motivation": "sc:painting", "resource": body}]
            canvases.append(canvas)
        structure = {"items": canvases} if presentation_version == 3 else {"sequences": [{"canvases": canvases}]}
        self.manifest = {"label": "MS 1", **structure, **properties}

    def set_volume(self, page_count, **options):
        self.set_manifest([self.build_image(number) for number in range(1, page_count + 1)], **options)

    def build_info(self):
        info = {"width": self.size[0], "height": self.size[1], **self.properties}
        if self.version == 1:
            profile = f"http://library.stanford.edu/iiif/image-api/1.1/compliance.html#level{self.level}"
            return info | {"profile": profile}
        if self.version == 2:
            return info | {"profile": [f"http://iiif.io/api/image/2/level{self.level}.json", self.limits]}
        return info | {"type": "ImageService3", "profile": f"level{self.level}", **self.limits}

    def list_static_paths(self):
        """Return the canonical region and size of each file that a level 0 service has."""

        def format_size(width, height):
            return f"{width},{height}" if self.version == 3 else f"{width},"

        paths = {f"full/{format_size(**size)}" for size in self.properties.get("sizes", [])}
        tiles = self.properties.get("tiles", [{}])[0]
        side = tiles.get("width") or self.properties.get("tile_width")
        for factor in tiles.get("scaleFactors") or self.properties.get("scale_factors", []):
            for x in range(0, self.size[0], side * factor):
                for y in range(0, self.size[1], side * factor):
                    width = min(side * factor, self.size[0] - x)
                    height = min(side * factor, self.size[1] - y)
                    paths.add(f"{x},{y},{width},{height}/{format_size(-(-width // factor), -(-height // factor))}")
        return paths

    def render_image(self, name, region, size, rotation, file_name):
        """Return the image, or None if the request is invalid for this service."""
        if file_name != ("native.jpg" if self.version == 1 else "default.jpg") or rotation != "0":
            return None
        if self.level == 0 and f"{region}/{size}" not in self.list_static_paths():
            return None
        image = render_source_image(name, self.size)
        if region != "full":
            x, y, width, height = map(int, region.split(","))
            image = image.crop((x, y, x + width, y + height))
        if size == ("max" if self.version == 3 else "full"):
            size = f"{image.width},"
        if "," not in size:
            return None
        width_text, height_text = size.split(",")
        width = min(int(width_text), self.undeclared_max_width)
        height = int(height_text or round(image.height * width / image.width))
        max_width = self.limits.get("maxWidth", math.inf)
        if width > min(max_width, image.width) or height > self.limits.get("maxHeight", max_width):
            return None
        return image.resize((width, height)) if width * height <= self.limits.get("maxArea", math.inf) else None

    def build_body(self, path):
        name, *parameters = path.removeprefix("/").split("/")
        if name == "manifest":
            return json.dumps(self.manifest).encode()
        if parameters == ["info.json"]:
            return json.dumps(self.build_info()).encode()
        if parameters:
            image = self.render_image(name, *parameters)
        else:
            size = (self.static_width, self.static_width * self.size[1] // self.size[0])
            image = render_source_image(name.removesuffix(".jpg"), self.size).resize(size)
        if image is None:
            return None
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=95)
        return buffer.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status = self.server.get_error(self.path)
        body = None if status else self.server.build_body(self.path)
        self.send_response(status or (200 if body else 404))
        if status and self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@contextmanager
def run_iiif_server():
    """Yield a IiifServer that serves requests on a background thread."""
    with IiifServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()
