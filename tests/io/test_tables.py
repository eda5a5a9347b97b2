import gzip
import lzma
import re
import unicodedata
import zipfile

import openpyxl
import pytest

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import flags, numbers, read_table


def read(tmp_path, text, name="trials.csv"):
    (tmp_path / name).write_text(text)
    return read_table(tmp_path / name, expected=["participant", "rt"])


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


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.parquet", "not a whole Parquet"),
        ("a.xlsx", "not a readable workbook"),
        ("a.csv.gz", "not a whole .gz"),
    ],
)
def test_other_formats_get_their_cause(tmp_path, name, message):
    with pytest.raises(NeuroactrError, match=message):
        read(tmp_path, "PAR1", name)


def test_a_damaged_workbook_gets_its_cause(tmp_path):
    data = bytearray((path := workbook(tmp_path, data=ROWS)).read_bytes())
    data[data.index(b"PK\x01\x02") + 6] = 200  # the version of zip that it needs
    path.write_bytes(data)
    with pytest.raises(NeuroactrError, match="not a readable workbook"):
        read_table(path)


def test_an_absent_parquet_file_is_not_called_damaged(tmp_path):
    with pytest.raises(NeuroactrError, match="No such file"):
        read_table(tmp_path / "a.parquet")


def test_flags_take_the_usual_spellings(tmp_path):
    table = read(tmp_path, "participant,rt,ok\n1,1,TRUE\n1,1,no\n1,1,1\n")
    assert flags(table, "ok").tolist() == [True, False, True]


CLEAN = "participant,key_pressed,rt\n007,NA,1.5\nZoë,None,2.125\n"
ROWS = [["007", "NA", "1.5"], ["Zoë", "None", "2.125"]]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *((f"{code}.csv", CLEAN.encode(code)) for code in ("utf-8-sig", "utf-16", "cp1252")),
        ("windows.txt", CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16")),
        ("mac.csv", unicodedata.normalize("NFD", CLEAN).replace("\n", "\r").encode()),
        ("joined.csv", (CLEAN.partition("\n")[0] + "\n\ufeff" + CLEAN + "\x1a").encode("utf-8-sig")),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("a.csv.xz", lzma.compress(CLEAN.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore:.*code page 1252")
def test_the_bytes_make_no_difference(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read_table(tmp_path / name).to_numpy().tolist() == ROWS


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("neuroactr.io.text.MAX_BYTES", 10_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 1000))
    for path in (tmp_path / "a.csv.gz", workbook(tmp_path, data=ROWS * 100)):
        assert path.stat().st_size < 10_000
        with pytest.raises(NeuroactrError, match="more than the limit"):
            read_table(path)


def test_semicolons_show_that_a_comma_marks_decimals(tmp_path):
    assert numbers(read(tmp_path, "participant;rt\n1;1,234\n1;2\n"), "rt").tolist() == [1.234, 2]


def workbook(tmp_path, merge=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


def test_a_workbook_gives_the_sheet_that_has_the_table(tmp_path):
    data = [[], [None, "Study 1"], [None, "Participant", "Key Pressed", "RT"], [None, "007", "NA", 1.5]]
    data += [[], [None, 7, True, 2], [None, None, "None", "#DIV/0!"]]
    path = workbook(tmp_path, "B6:B7", notes=[["Run in", "spring"]], data=data)
    table = read_table(path, expected=["participant", "rt"])
    assert table.to_numpy().tolist() == [["007", "NA", "1.5"], ["7", "TRUE", "2"], ["7", "None", "#DIV/0!"]]
    with pytest.raises(NeuroactrError, match=r"a\.xlsx:7: 'rt' is '#DIV/0!'"):
        numbers(table, "rt", allow_missing=True)


def test_a_sheet_for_each_participant_is_not_read_in_part(tmp_path):
    rows = [["participant", "rt"], [1, 0.5]]
    with pytest.raises(NeuroactrError, match="the sheet 'anna' or 'ben'"):
        read_table(workbook(tmp_path, anna=rows, ben=rows), expected=["rt"])


@pytest.mark.parametrize("header", ["Key.Pressed,RT..ms.", "key pressed,RT/ms", "key_pressed,rt.ms"])
def test_names_that_r_has_written_are_understood(tmp_path, header):
    assert list(read(tmp_path, f"{header}\nf,500\n").columns) == ["key_pressed", "rt_ms"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("goal_a,goal_b\n-,(ms)\n3,4\n", "csv:2: the row seems to hold units"),
        ("word,key,rt\nant,f,2\nbee,f,2\ncat,,2\nTotal,,6\n", "csv:5: the last row seems to sum up"),
        ("word,key\nant,f\nbee,j\n,\nList of 2024,\nBy Zoe,\n", "csv:5: the row seems to be a note"),
    ],
)
def test_a_remark_does_not_pass_for_a_trial(tmp_path, text, message):
    with pytest.raises(NeuroactrError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("text", ["word,key\ns,s\nd,d\n", "word,key\nant,f\nbye,\n", "word\nant\n\nsum\n"])
def test_a_trial_does_not_pass_for_a_remark(tmp_path, text):
    assert len(read(tmp_path, text)) == 2


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("><f>1/2</f><v />", None),  # as openpyxl writes it
        ("><f>1/2</f><v>0</v>", None),  # XlsxWriter
        (' t="str"><f>1/2</f>', None),
        ("><f>1/2</f><v>0.5</v>", "0.5"),
        (' t="str"><f>""</f><v></v>', ""),
        (' t="str"><f>" "</f><v xml:space="preserve"> </v>', ""),
    ],
)
def test_a_formula_gives_its_result_only_if_it_was_computed(tmp_path, cell, value):
    source = zipfile.ZipFile(workbook(tmp_path, data=[["participant", "rt"], [1, "=1/2"]]))
    with source, zipfile.ZipFile(path := tmp_path / "b.xlsx", "w") as book:
        for name in source.namelist():
            book.writestr(name, re.sub(r"><f>.*?(?=</c>)", cell, source.read(name).decode()))
    if value is None:
        with pytest.raises(NeuroactrError, match="cell B2 has never been computed"):
            read_table(path)
    else:
        assert read_table(path)["rt"].fillna("").tolist() == [value]


def test_merged_cells_of_an_open_document_are_not_read_as_empty(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("content.xml", '<table:table-cell table:number-rows-spanned="2"/>')
    with pytest.raises(NeuroactrError, match="merged down a column"):
        read_table(tmp_path / "a.ods")


@pytest.mark.parametrize(("page", "name"), [("cp1250", "Dvořák"), ("cp1251", "Анна"), ("cp936", "王芳")])
def test_windows_gives_the_code_page_and_unicode_needs_none(tmp_path, monkeypatch, recwarn, page, name):
    monkeypatch.setattr("locale.getencoding", lambda: page)
    for encoding in ("utf-8", "utf-16", page):
        assert not recwarn
        (tmp_path / "a.csv").write_text(f"participant,rt\n{name},1\n", encoding=encoding)
        assert read_table(tmp_path / "a.csv")["participant"].tolist() == [name]
    assert f"read as Windows code page {page[2:]}" in str(recwarn.pop().message)
