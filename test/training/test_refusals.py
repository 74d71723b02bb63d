"""What the user can mend is one line and exit status 1, before any work is done."""

import pytest
from training_helpers import run


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train DATA --model protonet --output out --set seed=2020-13-45", "a setting is written like"),
        ("train DATA --model protonet --output out --set =5", "a setting is written like"),
        ("train DATA --model protonet --output out --set model.heads=3", "model.heads: Input should be 1, 2, 4 or 8"),
        ("evaluate DATA --model protonet --seed -1", "the seed must be at least 0"),
        ("prepare generated --output out --seed -1", "the seed must be at least 0"),
        ("reproduce capsule DATA --output out --ways 2 0", "ways must be at least 1"),
        ("reproduce capsule DATA --output out --episodes 0", "episodes must be at least 1"),
        ("reproduce capsule DATA --output out --folds 0 5", "there is no fold 5"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(toy, command, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(*(toy.folder if word == "DATA" else word for word in command.split())) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not any(tmp_path.iterdir())
