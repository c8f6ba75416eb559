import numpy as np

from examiner.scoring.calibration import Calibration

STORED_KEYS = [
    *(
        f"{prefix}.{name}"
        for prefix in ("alone", "among")
        for name in ("stretch", "tail", "slope", "offset", "bounds", "usual")
    ),
    "book_hand",
]


def test_calibration_writes_each_array_under_its_stored_key():
    arrays = {key: np.array([index]) for index, key in enumerate(STORED_KEYS)}
    assert Calibration.from_arrays(arrays).to_arrays() == arrays


def test_calibration_is_none_for_uncalibrated_model():
    assert Calibration.from_arrays({}) is None


def test_calibration_finds_no_book_hand_without_classifier():
    calibration = Calibration.from_arrays({key: np.zeros(4) for key in STORED_KEYS if key != "book_hand"})
    assert calibration.is_book_hand(np.eye(2, 8)).tolist() == [False, False]
