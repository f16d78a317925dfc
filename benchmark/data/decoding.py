"""From an image file, of any ordinary kind, to 8-bit RGB pixels of one size."""

import io
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from benchmark.errors import InputError

# Not all of Pillow's: it would hand a PostScript file to Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF", "JPEG2000")
MOST_PIXELS = 178_000_000  # Just under the size that Pillow refuses.
WHOLE_ASPECT = 4 / 3


@dataclass(frozen=True)
class Framing:
    """How pictures of all shapes come to one.

    `crop` takes the central square, `pad` adds white, and `stretch` distorts. `whole` keeps all of
    a picture for crops to be cut from later: stretched to 4:3, and transposed first if it is tall.
    """

    fit: Literal["crop", "pad", "stretch", "whole"]
    side: int
    resampling: str = "bicubic"

    @property
    def shape(self) -> tuple[int, int]:
        return self.side, round(self.side * WHOLE_ASPECT) if self.fit == "whole" else self.side


def decode(content: bytes, framing: Framing, name: object) -> tuple[NDArray[np.uint8], float]:
    """The pixels, [height, width, 3], and the picture's own width over its height."""
    try:
        image = _upright(content, 2 * max(framing.shape))
        return np.asarray(_framed(_rgb(image), framing)), image.width / image.height
    except UnidentifiedImageError:
        fault = "is empty" if not content else "is damaged, or is no JPEG, PNG or like image"
        if content[4:11] == b"ftyphei":
            fault = "is HEIC, which is not read; export it as JPEG"
    except Image.DecompressionBombError:
        fault = f"is over the limit of {MOST_PIXELS // 10**6} megapixels"
    except Exception as error:  # Pillow's decoders raise errors of every kind.
        fault = f"can't be decoded: {error}"
    raise InputError(f"{name} {fault}")


def _upright(content: bytes, side_needed: int) -> Image.Image:
    Image.init()
    image = Image.open(io.BytesIO(content), formats=[f for f in FORMATS if f in Image.OPEN])
    if image.width * image.height > MOST_PIXELS:
        raise Image.DecompressionBombError
    image.draft(None, (side_needed, side_needed))  # A large JPEG decodes faster at a smaller scale.
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255.
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() > 65535:
            raise ValueError("its pixels have no known range; save it with 8 or 16 bits")
        # Scanners and microscopes save 12 bits, or 8, in a file of 16.
        bits = next(bits for bits in (8, 12, 16) if values.max() < 1 << bits)
        image = Image.fromarray((values >> (bits - 8)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _framed(image: Image.Image, framing: Framing) -> Image.Image:
    (height, width), resampling = framing.shape, Image.Resampling[framing.resampling.upper()]
    if framing.fit == "crop":
        return ImageOps.fit(image, (width, height), resampling)
    if framing.fit == "pad" and image.width != image.height:
        return ImageOps.pad(image, (width, height), resampling, "white")
    if framing.fit == "whole" and image.height > image.width:
        image = image.transpose(Image.Transpose.TRANSPOSE)
    return image.resize((width, height), resampling)
