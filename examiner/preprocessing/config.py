"""The tuned values of every preprocessing stage.

`get_preprocessing_identity` hashes the values in field order. Renaming a field is free; changing a value, or adding,
removing or reordering fields, makes every collection encode its pages again.

Units: the *pitch* is the typical horizontal distance between adjacent strokes. *Darkness* is the output of
`subtract_background`, 0 to 255, and the *ink level* is the darkness at the center of a typical stroke.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BackgroundConfig:
    """Polarity detection, background subtraction and binarization."""

    polarity_image_side_px: int = 700  # longer side of the image on which the polarity is detected
    # A longer strip is downscaled as if it had this aspect ratio, or its short side would shrink to a few pixels.
    polarity_max_aspect_ratio: int = 20
    polarity_median_size_px: int = 21  # median filter that estimates the local background
    polarity_mark_size_px: int = 7  # only marks thinner than this count
    min_light_energy_ratio: float = 2.0  # energy of light marks over that of dark marks, above which ink is light
    denoising_size_px: int = 3  # box blur before the paper's brightness is estimated
    paper_percentile: int = 90  # percentile of the background that is taken as the paper's brightness
    paper_sample_stride_px: int = 8  # subsampling for `paper_percentile`
    min_background_fraction: float = 0.45  # lower bound of the divisor, as a fraction of the paper's brightness
    noise_percentile: int = 40  # percentile of the darkness that is subtracted as paper texture
    noise_sample_stride_px: int = 4  # subsampling for `noise_percentile`
    min_ink_contrast: float = 0.07  # fraction of the paper's brightness; anything fainter is paper texture
    max_threshold_fraction: float = 0.6  # upper bound of Otsu's threshold, as a fraction of the ink level
    ridge_window_px: int = 7  # a stroke's center is the horizontal maximum within this width
    ridge_weight_exponent: float = 1.5  # stroke centers are weighted by their darkness to this power


@dataclass(frozen=True)
class RectificationConfig:
    """Perspective correction of a photographed sheet."""

    image_side_px: int = 400  # longer side of the image on which the sheet is detected
    closing_size_px: int = 7  # morphological closing that removes the writing
    min_gray_level: int = 20  # darker pixels are clipped before the logarithm, which would amplify their noise
    polygon_tolerance_fraction: float = 0.01  # of the perimeter, for the polygon approximation of the outline
    min_image_area_fraction: float = 0.15  # of the image, that the sheet must cover
    min_bright_area_fraction: float = 0.9  # of all bright pixels, that the sheet must cover
    max_area_error_fraction: float = 0.04  # relative difference between the quadrilateral's and the outline's areas
    # Bounds on the largest deviation of a corner from a right angle. A leaf of a book is slightly out of square by
    # itself, and correcting that would change the slant.
    min_corner_deviation_degrees: float = 4.0
    max_corner_deviation_degrees: float = 45.0
    focal_length_fraction: float = 0.8  # of the image's longer side; typical of a phone's main camera


@dataclass(frozen=True)
class ScaleConfig:
    """Estimation of the size and the amount of writing."""

    normalized_pitch_px: float = 8.0  # the pitch of normalized ink, at which the networks were trained
    min_gap_count: int = 20  # distances between adjacent runs of ink that a pitch estimate needs
    lower_gap_quantile: float = 0.15  # the pitch is the geometric mean of the distances from this quantile ...
    upper_gap_quantile: float = 0.6  # ... to this one
    runs_per_letter: int = 27  # horizontal runs of normalized ink in an average letter


@dataclass(frozen=True)
class SkewConfig:
    """Estimation of the direction of the text lines."""

    max_skew_degrees: float = 20.0  # the coarse search covers this range in both directions
    coarse_step_degrees: float = 1.0
    # Offsets from the best coarse angle. The earliest wins a tie.
    fine_offsets_degrees: tuple[float, ...] = (0.0, -0.25, 0.25, -0.5, 0.5, -0.75, 0.75)
    max_point_count: int = 12_000  # more ink pixels are subsampled at random
    sampling_seed: int = 0
    bins_per_pitch: int = 4  # resolution of the projection profile
    smoothing_kernel: tuple[int, ...] = (1, 2, 3, 2, 1)  # convolved with the projection profile


@dataclass(frozen=True)
class LineConfig:
    """Detection of text lines in deskewed ink."""

    structure_image_scale: float = 0.25  # downscaling before the test for line structure
    structure_window_px: int = 21  # length of the horizontal and vertical box filters, after downscaling
    min_structure_energy_ratio: float = 1.1  # energy after horizontal over energy after vertical filtering
    profile_sigma_pitches: float = 0.5  # Gaussian smoothing of the row profile
    peak_window_pitches: float = 2.6  # a line is the profile's maximum within a window of this height
    min_peak_fraction: float = 0.2  # of the highest peak; sparser lines are ignored
    min_peak_distance_pitches: float = 1.0  # a peak no farther than this from the previous one is dropped
    max_half_height_pitches: float = 4.0  # extent of a line above and below its middle row


@dataclass(frozen=True)
class SegmentationConfig:
    """Input and output processing of the segmentation network. A cell is a square of 8 x 8 pixels."""

    max_input_ink_levels: float = 2.0  # the input is darkness in ink levels, clipped here
    min_tile_ink_levels: float = 0.3  # a tile with no darker pixel is skipped
    tile_size_px: int = 1024  # side of the tiles that the network is run on; a multiple of 8
    tile_margin_px: int = 48  # context on each side of a tile; a multiple of 8
    coverage_gain: int = 132  # coverage = offset + gain * tanh(logit / 2), a sigmoid that reaches 0
    coverage_offset: int = 123
    min_ink_logit: float = -3.0  # coverage is 0 at and below this logit
    min_cell_coverage: int = 20  # mean coverage, 0 to 255, above which a cell has ink
    min_cell_count: int = 4  # cells of ink, and of text, below which a page is blank
    direction_window_cells: tuple[int, int] = (7, 7)  # width and height over which the direction is averaged
    min_direction_probability: float = 0.75  # of the page's dominant line direction, above which a cell is text
    print_window_cells: tuple[int, int] = (25, 3)  # width and height over which the print probability is averaged
    min_print_probability: float = 0.55  # above which a cell is print
    dilation_size_cells: int = 3  # dilation of the print mask and of the final mask
    grouping_window_cells: tuple[int, int] = (7, 5)  # width and height of the dilation that joins cells into groups
    min_group_cell_count: int = 14  # about one short word; a smaller group is removed ...
    min_group_fraction: float = 0.2  # ... unless it has this fraction of the largest group's cells
    min_handwriting_fraction: float = 0.5  # of the text cells, above which a page is handwritten
    min_minority_cell_count: int = 40  # below that fraction, handwriting needs more cells than this ...
    max_minority_print_probability: float = 0.1  # ... with a mean print probability below this
    min_reported_print_cell_count: int = 30  # removed print is reported above this count ...
    min_reported_print_fraction: float = 0.02  # ... plus this fraction of the text cells
    # Another script is assigned above a mean probability of min(max, base + margin / sqrt(cell_count)).
    other_script_base_probability: float = 0.22
    other_script_margin: float = 3.0
    other_script_max_probability: float = 0.6
    min_capitals_probability: float = 0.5  # mean probability above which a page is in capitals


@dataclass(frozen=True)
class TextBlockConfig:
    """The crop to the text block, which the published methods use instead of normalized ink."""

    min_image_side_px: int = 1000  # downscaling by an integer factor keeps the longer side at or above this
    background_kernel_size_px: int = 31  # wider marks count as background
    profile_width_pitches: float = 8.0  # width of the local projection profiles
    profile_sigma_pitches: float = 0.6  # vertical Gaussian smoothing of the profiles
    min_edges_per_pitch: float = 0.35  # density of stroke edges above which a ridge is a text line
    ridge_dilation_size_px: int = 5  # joins the fragments of a ridge
    min_line_length_pitches: float = 14.0  # shorter lines do not extend the block
    margin_pitches: float = 4.0  # added on each side of the block


@dataclass(frozen=True)
class StrokeWidthConfig:
    """Thinning of strokes."""

    supersampling_factor: int = 3  # allows a fraction of a pixel to be removed


@dataclass(frozen=True)
class PipelineConfig:
    """The initial estimate, the iteration on scale and rotation, and the final checks."""

    min_page_side_px: int = 12  # a page or region with a shorter side is rejected
    max_preview_area_px: int = 1_600_000  # pixel count of the image on which the initial estimate is made
    preview_background_kernel_size_px: int = 31  # wider marks count as background in the preview
    content_margin_pitches: float = 3.0  # added around the marks that the preview contains
    max_pass_count: int = 4  # runs of the segmentation network
    max_scale: float = 3.0  # upper bound of the magnification
    max_working_area_px: int = 8_000_000  # upper bound of the content's pixel count after scaling
    fallback_side_px: int = 700  # longer side of the content in the retry after a pass that finds no ink
    background_kernel_size_px: int = 25  # at the normalized pitch; a wider mark is a blot or a shadow
    max_orientation_log_scale_error: float = 0.5  # at a larger error, the predicted orientation is ignored
    min_sideways_probability: float = 0.7  # above which a page is rotated by 90 or 270 degrees
    min_upside_down_probability: float = 0.5  # above which a page is rotated by 180 degrees
    min_other_script_upside_down_probability: float = 0.72  # the same, for a script other than Latin
    max_note_area_px: int = 250_000  # a smaller working image is a short note
    note_log_scale_tolerance: float = 0.05  # convergence of the scale, for a short note
    page_log_scale_tolerance: float = 0.16  # convergence of the scale, otherwise
    skew_tolerance_degrees: float = 9.0  # a smaller skew is corrected without another pass
    log_ink_level_tolerance: float = 0.4  # convergence of the ink level
    min_letter_count: int = 2  # with fewer letters, a page has no writing
    ink_margin_pitches: float = 2.0  # blank border around the normalized ink
    max_uncorrected_skew_degrees: float = 2.0  # in a strip that is too long to rotate
    min_line_structure_letter_count: int = 10  # with this many letters, ink without lines is classified as print
    min_rule_ink_levels: float = 0.15  # darkness above which a removed pixel can be part of a rule
    max_rule_coverage: int = 40  # coverage, 0 to 255, below which a pixel counts as removed
    min_rule_length_pitches: float = 2.0  # shorter horizontal runs are not rules
    min_total_rule_length_widths: float = 1.5  # in image widths; removed rules are reported above this


@dataclass(frozen=True)
class PreprocessingConfig:
    """The configs of all stages."""

    background: BackgroundConfig = BackgroundConfig()
    rectification: RectificationConfig = RectificationConfig()
    scale: ScaleConfig = ScaleConfig()
    skew: SkewConfig = SkewConfig()
    lines: LineConfig = LineConfig()
    segmentation: SegmentationConfig = SegmentationConfig()
    text_block: TextBlockConfig = TextBlockConfig()
    stroke_width: StrokeWidthConfig = StrokeWidthConfig()
    pipeline: PipelineConfig = PipelineConfig()


DEFAULT_CONFIG = PreprocessingConfig()
