import re

import pandas as pd

from neuroactr.report.page import Section, write_page


def page(table, folder):
    write_page(folder / "page.html", title="", lead="", sections=[Section("", table=pd.DataFrame(table))])
    return (folder / "page.html").read_text(encoding="utf-8")


def test_numbers_go_right_and_a_small_one_keeps_its_digits(tmp_path):
    cells = re.findall(r'<td class="(\w+)">(.*?)<', page({"a": ["x", "y"], "b": [0.00012, 1200.5]}, tmp_path))
    assert cells == [("name", "x"), ("number", "0.00012"), ("name", "y"), ("number", "1,200.500")]


def test_only_a_long_table_scrolls(tmp_path):
    assert ['"table long"' in page({"a": range(rows)}, tmp_path) for rows in (20, 200)] == [False, True]
