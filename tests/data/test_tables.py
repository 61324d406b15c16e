import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgse.data.tables import sheets
from vgse.data.tables.classes import read_class_table
from vgse.data.tables.lists import read_names
from vgse.data.tables.sheets import write_csv
from vgse.errors import InputError

NUMBERS = {"café": [0.5, 1250.75], "NA": [-1, 0], "007": [1, 2]}
CLEAN = "class,size,weight\ncafé,0.5,1250.75\nNA,-1,0\n007,1,2\n"


def as_lists(table):
    return {name: vector.tolist() for name, vector in table.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(write, encoding, line_end):
    assert as_lists(read_class_table(write("t.csv", CLEAN.replace("\n", line_end), encoding))) == NUMBERS
    assert read_names(write("n.txt", line_end.join(NUMBERS), encoding)) == list(NUMBERS)


@given(text=st.text(st.characters(codec="utf-8", exclude_characters="\0\x1a\ufeff")))
def test_valid_utf8_is_never_read_as_anything_else(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    path.write_bytes(text.encode())
    assert sheets.read_text(path) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("кошка птица", "cp1251"),
        ("ひまわり\nヨット\n", "shift_jis"),
        ("słonecznik\n", "cp1250"),
        ("café\n", "cp1252"),
        ("emu\n", "utf-16-le"),
    ],
)
def test_an_encoding_that_would_be_a_guess_is_refused(write, text, encoding):
    with pytest.raises(InputError, match="encoding is not UTF-8"):
        read_names(write("n.txt", text, encoding))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "My flowers,,\nMade by,me,\n,,\n" + CLEAN + ",,\nTotal,0.5,1252.75\n",
        "# a comment\n" + CLEAN + CLEAN,
        CLEAN.partition("\n")[2],
        CLEAN.replace("class,size,weight", "flower,a,b"),
        CLEAN.replace("class,size,weight", ",0,1"),
        ",class,0,1\n0,café,0.5,1250.75\n1,NA,-1,0\n2,007,1,2\n",
        "class,No.,size,weight\ncafé,1.0,0.5,1250.75\nNA,2.0,-1,0\n007,3.0,1,2\n",
        "Lfd. Nr.,Blume,Größe,Gewicht\n4,café,0.5,1250.75\n9,NA,-1,0\n2,007,1,2\n",
        "class,taxon_id,size,weight\ncafé,881,0.5,1250.75\nNA,17,-1,0\n007,17,1,2\n",
        "size,weight,Class Name,notes\n0.5,1250.75,café,nice\n-1,0,NA,\n1,2,007,odd\n",
        'class,size,weight\ncafé,50%,"1,250.75"\nNA,\u22121,no\n007,TRUE,2E0\n',
        "class;size;weight\ncafé;0,5;1.250,75\nNA;-1;0\n007;1;2\n",
    ],
)
def test_a_table_as_people_save_it(write, text):
    assert as_lists(read_class_table(write("t.csv", text))) == NUMBERS


def test_a_workbook_with_a_cover_sheet_and_a_margin(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About this file"])
    sheet = workbook.create_sheet()
    for row in [[], ["class", "size", "weight"], *([name, *values] for name, values in NUMBERS.items())]:
        sheet.append([None, *row])
    workbook.save(tmp_path / "t.XLSX")
    assert as_lists(read_class_table(tmp_path / "t.XLSX")) == NUMBERS


@pytest.mark.parametrize(
    "text",
    [
        'class,description\nrose,"Red, with thorns; sweet"\n1,One\n',
        "class,description\nrose,Red, with thorns; sweet\n1,One\nlily,\n",
        'description,id,class\n"Red,\nwith\u00a0thorns; sweet",5,rose\nOne,6,1\n',
        "rose\tRed, with thorns; sweet\n1\tOne\n",
    ],
)
def test_descriptions(write, text):
    assert read_class_table(write("t.csv", text)) == {"rose": "Red, with thorns; sweet", "1": "One"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-1", ""), "line 3: expected a number in column 'size', found nothing"),
        (CLEAN.replace("-1", "nan"), "line 3: .* found 'nan'"),
        (CLEAN.replace("-1", "1e99"), "line 3: .* found '1e99'"),
        (CLEAN.replace("-1", "-1,5"), "line 3: 4 cells"),
        (CLEAN + "CAFÉ,1,1\n", "line 5: 'CAFÉ' is also on line 2"),
        ("class;a\nrose;1,234\nlily;2\n", "line 2: the comma in '1,234'"),
        ("class,a,b,description\nrose,1,2,Red\n", "both numbers and descriptions"),
        ('class,description\nrose,"Red\nlily,White\n', "line 2: a quote is opened"),
        ("class,a,weight\nemu,1,40 kg\nyak,0,300 kg\n", "line 2: .* 'weight', found '40 kg'"),
        ("class,a\n", "no classes"),
        ("rose\nlily\n", "two or more columns"),
        ("", "empty"),
        ("\0\1\2\3" * 9, "cannot be read as text"),
    ],
)
def test_a_bad_table_names_the_cause(write, text, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        read_class_table(write("t.csv", text))


def test_a_column_that_counts_the_rows_is_no_attribute(write):
    rows = "".join(f"c{i},{i + 1},{7 - i}\n" for i in range(7))
    assert as_lists(read_class_table(write("t.csv", "class,sorszám,rank\n" + rows)))["c2"] == [5]


@pytest.mark.parametrize("header", ["label,species,a,b\n", ""])
def test_the_column_that_matches_the_classes_names_the_rows(write, header):
    table = read_class_table(write("t.csv", header + "0,emu,5,2\n1,yak,3,4\n"), ["Emu", "yak"])
    assert as_lists(table) == {"emu": [5, 2], "yak": [3, 4]}


def test_categories_of_seen_classes_become_columns(write):
    text = "class,legs,colour,latin\nemu,2,brown,Dromaius\nyak,4,Brown,Bos\ncrow,2,black,Corvus\njay,2,blue,Pica\n"
    table = as_lists(read_class_table(write("t.csv", text), seen=["emu", "yak", "crow"]))
    assert table == {"emu": [2, 0, 1], "yak": [4, 0, 1], "crow": [2, 1, 0], "jay": [2, 0, 0]}


def test_sentences_under_any_title_outweigh_a_count(write):
    text = "class,photos,about\nemu,30,A tall bird that cannot fly\n"
    assert read_class_table(write("t.csv", text)) == {"emu": "A tall bird that cannot fly"}


def test_a_first_row_may_be_a_class_called_label(write):
    assert list(read_class_table(write("t.csv", "label,1,0\ncap,0,1\n"), ["cap", "label"])) == ["label", "cap"]


def test_a_class_of_zeros_is_not_covered(write, caplog):
    assert as_lists(read_class_table(write("t.csv", CLEAN + "rose,0,-0.0\n"))) == NUMBERS
    assert "rose" in caplog.text


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_size_limits(write, monkeypatch, limit):
    monkeypatch.setattr(sheets, limit, 10)
    with pytest.raises(InputError, match="over the limit"):
        read_class_table(write("t.csv", CLEAN))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("n.txt", "  tench, Tinca\n\nNone \n#1\nnone\n"),
        ("n.txt", '# held out\n- "tench, Tinca"\n- None  # rare\n- #1\n'),
        ("n.txt", "     1\ttench, Tinca\n     2\tNone\n     3\t#1\n"),
        ("n.csv", 'Held out,\nid,Class\n1,"tench, Tinca"\n2,None\n3,#1\n'),
        ("n.csv", '"tench, Tinca",None,#1\n'),
    ],
)
def test_lists(write, file, text):
    assert read_names(write(file, text)) == ["tench, Tinca", "None", "#1"]


def test_a_class_may_be_called_label(write):
    assert read_names(write("n.txt", "bottle\nlabel\ncap\n")) == ["bottle", "label", "cap"]


def test_the_class_list_of_cub(write):
    assert read_names(write("classes.txt", "1 001.Ani\n2 002.Crow\n")) == ["001.Ani", "002.Crow"]


@given(st.text("=+-@'\",;\t\r\n a1é#", max_size=6))
def test_no_written_cell_opens_as_a_formula(text):
    file = io.StringIO()
    write_csv(pd.DataFrame({text: [text], "kind": pd.Categorical([text]), "number": [-1.5]}), file)
    header, row = csv.reader(io.StringIO(file.getvalue(), newline=""))
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in [*header, *row[:2]])
    assert row[2] == "-1.5"


def test_written_names_read_back(tmp_path):
    names = ["=1+1", "-1", "@home", "'=quoted", "'tis", "a,b", 'say "x"', "NA", "007", "a;b;c", "# 5", "猫", "class"]
    write_csv(pd.DataFrame({"class": names, "=e0": np.arange(len(names)) - 0.5}), tmp_path / "t.csv")
    assert as_lists(read_class_table(tmp_path / "t.csv")) == {name: [i - 0.5] for i, name in enumerate(names)}


def test_real_tables_agree_with_pandas(real_data):
    path = real_data / "flowers102" / "sentence_embeddings.csv"
    table, frame = read_class_table(path), pd.read_csv(path, index_col=0)
    assert list(table) == list(frame.index)
    np.testing.assert_allclose(np.stack(list(table.values())), frame, rtol=1e-6)
    assert read_class_table(path.with_name("descriptions.csv")).keys() == table.keys()
