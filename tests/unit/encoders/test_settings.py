import pytest

from examiner.core.errors import ExaminerError
from examiner.encoders.bow import BowSettings
from examiner.encoders.settings import parse_settings


def test_parse_settings_converts_text():
    settings = parse_settings("bow", {"words": "20", "prepared": "No", "smallest": "0"})
    assert settings == BowSettings(words=20, prepared=False, smallest=0)


def test_parse_settings_accepts_zero_when_default_is_zero():
    assert parse_settings("stroke", {"steps": 0}).steps == 0


@pytest.mark.parametrize(("name", "value"), [("words", "many"), ("words", 0), ("smallest", -1), ("prepared", 7)])
def test_parse_settings_names_setting_and_value_for_invalid_value(name, value):
    with pytest.raises(ExaminerError, match=f"'{name}' must be .*, got {value!r}"):
        parse_settings("bow", {name: value})


def test_parse_settings_lists_settings_for_unknown_name():
    with pytest.raises(ExaminerError, match=r"no setting 'word'.*words"):
        parse_settings("bow", {"word": 3})
