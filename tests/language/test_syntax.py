import pytest

from neuroactr.io.errors import ModelError, NeuroactrError
from neuroactr.language.printing import spell
from neuroactr.language.reader import load_model, parse_model
from neuroactr.language.syntax import read_forms
from neuroactr.language.values import Ratio, String

MODEL = """(clear-all)
(define-model café ; Zoë’s model
  (chunk-type task word)
  (add-dm (one word "señor")
          (two word "b"))
  (p first
     =goal> word =w
   ==>
     -goal>)
  (p second ==> !stop!))
"""  # noqa: RUF001


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (".5", 0.5),
        ("1.", 1),
        ("-1E-3", -0.001),
        ("1d0", 1.0),
        ("1/2", Ratio(0.5)),
        ("+4/2", 2),
        ("1+", "1+"),
        ("v1.2", "v1.2"),
        ("Heron", "heron"),
        ("|Two Words|", "two words"),
        ("a|(|b", "a(b"),
        ("|12|", "12"),
        (":ESC", ":esc"),
        ("NIL", None),
        ("()", None),
        (r'"Say \"hi\" ; #|"', String('Say "hi" ; #|')),
        ("#| a ; #| nested ) |# | |# x ; )", "x"),
    ],
)
def test_atoms_are_read_as_lisp_reads_them(text, value):
    (alone,) = read_forms(text, "f")
    (listed,) = read_forms(f"(a b {text}\n)", "f")
    for node in (alone, listed.items()[2]):
        assert node.value == value
        assert type(node.value) is type(value)


def test_a_name_with_typeset_marks_survives_writing():
    (node,) = read_forms(spell("\u201cyes\u201d"), "f")
    assert node.value == "\u201cyes\u201d"


def test_a_quote_takes_one_atom_and_columns_count_from_one():
    (form,) = read_forms("\n (f  'a b   c)", "f")
    assert [(node.line, node.column) for node in form.items()] == [(2, 3), (2, 6), (2, 9), (2, 13)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-goal>)", "-goal>", r":6:3: a '\)' is missing"),
        ('"señor")', '"señor"', r":4:11: a '\)' is missing"),
        ('"b"))', '"b")', r":4:3: a '\)' is missing"),
        ("!stop!))", "!stop!)", r":2:1: this '\(' is never closed"),
        ("=w\n", "=w)\n", r":7:20: this '\)' seems to end \(p ...\) too early"),
        ("-goal>)", "-goal>))", r":10:24: this '\)' closes nothing.*closed on line 9"),
        ('"b"', '"b', ":5:21: this string is never closed"),
        ("(p second", "#| (p second", ":10:3: this block comment is never closed"),
        ("!stop!", "!stop! '", ":10:24: nothing follows"),
        ('"b"', "1e99", ":5:21: the number 1e99 is out of range"),
        ('"b"', "1/0", "out of range"),
        ('"b"', "\u201cb\u201d", ":5:21: .*word processor's left double quotation mark"),
        ('"b"', "\u20131", ":5:21: .*word processor's en dash"),
        ('"b"', "a\u200b", ":5:21: .*zero width space"),
        ('"b"', "0,5", ":5:23: a comma stands before this number"),
        ('"b"', "(" * 500 + ")" * 500, "nested more than"),
        ('"b"', "(" * 500, "nested more than"),
    ],
)
def test_broken_syntax_points_at_the_likely_cause(old, new, message):
    with pytest.raises(ModelError, match=message):
        parse_model(MODEL.replace(old, new))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.filterwarnings("ignore:.*code page 1252")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "model.lisp"
    path.write_bytes(MODEL.replace("\n", newline).encode(encoding))
    assert load_model(path) == parse_model(MODEL)


def test_a_missing_or_binary_file_is_refused(tmp_path):
    with pytest.raises(NeuroactrError, match="cannot read"):
        load_model(tmp_path / "absent.lisp")
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    with pytest.raises(NeuroactrError, match="not plain text"):
        load_model(tmp_path / "binary")
