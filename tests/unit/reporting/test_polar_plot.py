import numpy as np
import pytest
from PySide6.QtGui import QColor

from examiner.features.fingerprint import PLOTTED_SCALE_COUNT, SECTOR_COUNT
from examiner.reporting.colors import QUESTIONED_RGB
from examiner.reporting.polar_plot import build_polar_curves, render_polar_plot


def create_fingerprint(peak_sector):
    fingerprint = np.ones((PLOTTED_SCALE_COUNT, SECTOR_COUNT))
    fingerprint[:, peak_sector] = 5
    return fingerprint / fingerprint.sum()


def test_build_polar_curves_dashes_only_second_mean_for_two_fingerprints():
    curves = build_polar_curves([(create_fingerprint(0), QColor("red")), (create_fingerprint(1), QColor("blue"))])
    assert [curve.color.name() for curve in curves] == ["#ff0000"] * 5 + ["#0000ff"] * 5
    assert [index for index, curve in enumerate(curves) if curve.is_mean] == [4, 9]
    assert [index for index, curve in enumerate(curves) if curve.is_dashed] == [9]


@pytest.mark.parametrize("peak_sector", [0, 4, 8])
def test_render_polar_plot_draws_peak_in_its_counterclockwise_sector(peak_sector):
    image = render_polar_plot([(create_fingerprint(peak_sector), QUESTIONED_RGB)])
    rows, columns = np.nonzero((image == QUESTIONED_RGB).all(axis=2))
    center = len(image) / 2
    curve_points = (columns - center) - 1j * (rows - center)
    farthest_point = curve_points[np.abs(curve_points).argmax()]
    expected_degrees = (peak_sector + 0.5) * 360 / SECTOR_COUNT
    assert np.angle(farthest_point, deg=True) % 360 == pytest.approx(expected_degrees, abs=3)
