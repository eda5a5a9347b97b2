import pytest

from neuroactr.io.errors import NeuroactrError
from neuroactr.language.parameters import PARAMETERS, check_setting, ineffective, setting
from neuroactr.language.reader import parse_model


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        (":ANS", "0.5", 0.5),
        ("ans", "nil", None),
        ("ans", False, None),
        ("esc", "T", True),
        ("lf", 1, 1.0),
        ("ol", "2", 2),
        ("visual_num_finsts", 3.0, 3),
        ("seed", "(7 0)", 7),
        ("do-not-harvest", "Imaginal", ("imaginal",)),
    ],
)
def test_settings_are_normalised(name, value, expected):
    result = check_setting(name, value)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("alhpa", 1, "Did you mean 'alpha'"),
        ("lf", "-1", ":lf must be a non-negative number, not -1"),
        ("lf", None, "not nil"),
        ("rt", True, "not t"),
        ("rt", float("nan"), "not nan"),
        ("esc", 1, "t or nil"),
        ("ol", 1.5, "whole number"),
        ("v", True, "only changes what Lisp ACT-R prints"),
    ],
)
def test_bad_settings_name_the_parameter_and_the_constraint(name, value, message):
    with pytest.raises(NeuroactrError, match=message):
        check_setting(name, value)


def test_every_default_is_valid():
    assert all(check_setting(name, item.default) == item.default for name, item in PARAMETERS.items())


def test_a_model_has_defaults_for_what_it_does_not_set():
    model = parse_model('(define-model m (sgp :lf .3 :v "trace.txt" :cursor-noise nil :pixels-per-inch 72))')
    assert model.parameters == {"lf": 0.3}
    assert [setting(model, name) for name in ("lf", "imaginal-activation", "ga", "ol")] == [0.3, 1, 0, True]


def test_settings_that_cannot_take_effect_are_reported():
    assert ineffective({"egs": 0.5, "lf": 1.0, "ga": 1.0}) == [
        ":egs has no effect without :esc t.",
        ":ga has no effect without :mas.",
    ]
    assert ineffective({"esc": True, "egs": 0.5}) == []
    assert ineffective({"esc": True, "md": -2.0}) == [":md has no effect without :mp or :ppm."]
    assert ineffective({"md": -2.0}, blends=True) == []
