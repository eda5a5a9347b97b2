import pytest

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import flags, numbers, read_table


def read(tmp_path, text, name="trials.csv"):
    (tmp_path / name).write_text(text)
    return read_table(tmp_path / name, required=["participant", "rt"])


@pytest.mark.parametrize(
    "text",
    [
        "participant,key_pressed,rt\n007,NA,1.5\n7,None,2.125\n",
        "participant;key_pressed;rt\n007;NA;1,5\n7;None;2,125\n",
        'participant,key_pressed,rt\n"007","NA","1,5"\n7,None,"2,125"',
        "participant\tkey_pressed\trt\n007\tNA\t1.5\n7\tNone\t2.125\n",
        "participant  key_pressed  rt\n007          NA           1.5\n7 None 2.125\n",
        " Participant , Key Pressed , RT \n007 , NA , 1.5\n\n,,\n7, None, 2.125\n\n",
        "Study 1, spring, room 4, all trials\n,,\nparticipant,key_pressed,rt,\n007,NA,1.5,\n7,None,2.125,\n",
        "sep=;\nparticipant;key_pressed;rt\n007;NA;1.5\n7;None;2.125\n",
        ",participant,key_pressed,rt\n0,007,NA,1.5\n1,7,None,2.125\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = read(tmp_path, text)
    assert list(table.columns) == ["participant", "key_pressed", "rt"]
    assert table["participant"].tolist() == ["007", "7"]
    assert table["key_pressed"].tolist() == ["NA", "None"]
    assert numbers(table, "rt").tolist() == [1.5, 2.125]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("participant,rt\n", "no rows"),
        ("participant,time\n1,2\n", "no column 'rt'"),
        ("participant,rt,RT\n1,2,3\n", "two columns named 'rt'"),
        ("participant,rt\n1,2\n1,2,5\n", r"csv:3: the row has more cells"),
        ('participant,rt\n"1,2\n1,2\n', "stray quote"),
        ("participant\trt\n1\t1,234\n", r"csv:2: 'rt' is '1,234'.*decimals or thousands"),
        ("participant;rt\n1;850\n1;1,234\n", r"csv:3: 'rt' is '1,234'.*decimals or thousands"),
        ("participant;rt\n1;850\n1;1.234\n", r"csv:3: 'rt' is '1.234'.*decimals or thousands"),
        ("participant,key,rt\n1,f,2\nTotal,,2\n", "csv:3: the last row seems to sum up"),
        ("participant;rt\n1;1,5\n1;1.234\n", "one decimal mark"),
        ("participant,rt\n\n1,inf\n", r"csv:3: 'rt' is 'inf'"),
        ("participant,rt\n1,\n", "'rt' is empty"),
    ],
)
def test_a_faulty_or_ambiguous_table_gets_its_cause(tmp_path, text, message):
    with pytest.raises(NeuroactrError, match=message):
        numbers(read(tmp_path, text), "rt")


@pytest.mark.parametrize(("name", "message"), [("a.parquet", "not a whole Parquet"), ("a.xlsx", "not a readable workbook")])
def test_other_formats_get_their_cause(tmp_path, name, message):
    with pytest.raises(NeuroactrError, match=message):
        read(tmp_path, "PAR1", name)


def test_flags_take_the_usual_spellings(tmp_path):
    table = read(tmp_path, "participant,rt,ok\n1,1,TRUE\n1,1,no\n1,1,1\n")
    assert flags(table, "ok").tolist() == [True, False, True]
