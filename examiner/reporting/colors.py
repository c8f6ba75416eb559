"""The colors of figures, from Okabe and Ito's palette for color-blind readers."""

type Rgb = tuple[int, int, int]  # each channel in [0, 255]

QUESTIONED_RGB = (213, 94, 0)
KNOWN_RGB = (11, 132, 208)
INCLUDED_REGION_RGB = (0, 158, 115)
EXCLUDED_REGION_RGB = (150, 150, 150)
