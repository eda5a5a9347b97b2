"""The limits that docs/files.md states."""

import pytest

import neuroactr as na


@pytest.mark.parametrize(
    ("commands", "times", "message"),
    [
        ("(c x 1)", 1_000_000, "1,000,001 chunks and other lists, and the limit is 1,000,000"),
        ("(p r ==>)", 200_001, "200,001 productions, and the limit is 200,000"),
        ("(sgp :ol 99999999999999999999)", 1, ":ol can be 10,000 at most"),
        ("(sgp :bll .5) (add-dm a) (set-base-levels (a 1 -1e30))", 1, "a time after -1e"),
    ],
)
def test_a_model_past_a_limit_is_refused(commands, times, message):
    with pytest.raises(na.ModelError, match=message):
        na.parse_model(f"(define-model m {commands * times})")


def test_recursion_goes_500_deep_and_no_further():
    def total(depth):
        model = na.parse_model(f"""(defun total (n) (if (= n 1) 1 (+ n (total (1- n)))))
          (define-model m (p add ==> !bind! =sum (total {depth}) !output! =sum !stop!))""")
        return str(na.run_model(model))

    assert str(500 * 501 // 2) in total(500)
    with pytest.raises(na.ModelError, match=r"total calls itself .* limit of 500 nested calls"):
        total(501)
