import base64
import re
from xml.etree import ElementTree

import pandas as pd
import pytest

from neuroactr.report.curves import plot_curves
from neuroactr.report.page import Section, write_page


def page(table, folder):
    write_page(folder / "page.html", title="", lead="", sections=[Section("", table=pd.DataFrame(table))])
    return (folder / "page.html").read_text(encoding="utf-8")


def test_numbers_go_right_and_a_small_one_keeps_its_digits(tmp_path):
    cells = re.findall(r'<td class="(\w+)">(.*?)<', page({"a": ["x", "y"], "b": [0.00012, 1200.5]}, tmp_path))
    assert cells == [("name", "x"), ("number", "0.00012"), ("name", "y"), ("number", "1,200.500")]


def test_only_a_long_table_scrolls(tmp_path):
    assert ['"table long"' in page({"a": range(rows)}, tmp_path) for rows in (20, 200)] == [False, True]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_plot_keeps_labels_in_any_script_as_text():
    labels = ["日本語", "हिन्दी", "<b>&"]
    url = plot_curves({"agents": pd.Series([1, 2, 3], labels)}, x_label="word", y_label="rt")
    assert set(labels) <= {*ElementTree.fromstring(base64.b64decode(url.partition(",")[2])).itertext()}
