import pytest

from examiner.encoders.settings import parse_settings
from examiner.training.checkpoints import compute_encoder_checkpoint_key
from examiner.training.example import TrainingExample


def compute_key(writer="Ada", sha256="a", seed=0, words=10):
    examples = [TrainingExample(key="1.png", writer=writer, load=list, source="letters", sha256=sha256)]
    return compute_encoder_checkpoint_key("bow", parse_settings("bow", {"words": words}), examples, seed)


@pytest.mark.parametrize("change", [{"writer": "Ben"}, {"sha256": "b"}, {"seed": 1}, {"words": 11}])
def test_checkpoint_key_differs_for_each_changed_input(change):
    assert compute_key() == compute_key()
    assert compute_key(**change) != compute_key()
