import csv
import io
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, strategies as st
from pandas.testing import assert_frame_equal

from ete_netreg.errors import DataError, FormatError, NetregError, NetregWarning
from ete_netreg.formats.tables.traits import read_traits
from ete_netreg.formats.tables.writing import csv_text

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = pd.DataFrame(
    {"x": [1.5, np.nan, 1200.25], "y": [-2.0, 3.0, 4.0]},
    index=pd.Index(["A a", "B", "C"], name="sp"),
)
ROWS = "A a,1.5,-2\nB,,3\nC,1200.25,4\n"
SPACED = '"A a" 1.5 -2\nB NA 3\nC 1200.25 4\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "traits.csv"

    def write_and_read(text, *args, **options):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_traits(path, *args, **options)

    return write_and_read


SAVED = {
    "plain": "sp,x,y\n" + ROWS,
    "windows": "\ufeff" + ("sp,x,y\n" + ROWS).replace("\n", "\r\n"),
    "tabs": ("sp,x,y\n" + ROWS).replace(",", "\t"),
    "spaces": "sp   x\ty \n" + SPACED,
    "spaces and title": "Table 1 of the appendix\nsp x y\n" + SPACED,
    "spaces and decimal commas": "sp x y\n" + SPACED.replace(".", ","),
    "semicolons": "sp;x;y\nA a;1,5;-2\nB;;3\nC;1.200,25;4\n",
    "quoted decimal commas": 'sp,x,y\nA a,"1,5",-2\nB,,3\nC,"1200,25",4\n',
    "thousands": 'sp,x,y\nA a,1.5,−2\nB,,3\nC,"1,200.25",4\n',
    "separator hint": "sep=;\n" + ("sp,x,y\n" + ROWS).replace(",", ";"),
    "title": "Traits, 2020\n\nsp,x,y\n" + ROWS,
    "padded title": "Traits,,\nDate:,2020,\nsp,x,y\n" + ROWS,
    "remark": "# mass, size, age\nsp,x,y\n" + ROWS,
    "units": "sp,x,y\n,mm,g\n" + ROWS,
    "empty rows and columns": ",,,,\n,sp,x,,y\n,A a,1.5,,-2\n\n,,,,\n,B,,,3\n,C,1200.25,,4\n,,,,",
    "trailing separators": "sp,x,y\n" + ROWS.replace("\n", ",\n"),
    "padding": " sp , x , y \n A a , 1.5 , -2\n B , NA , 3\nC\u00a0,1200.25\u00a0,4 \n",
    "repeated header": "sp,x,y\n" + ROWS.replace("C", "sp,x,y\nC"),
    "write.csv": '"","sp","x","y"\n"1","A a",1.5,-2\n"2","B",NA,3\n"3","C",1200.25,4\n',
    "write.table": '"sp" "x" "y"\n"7" "A a" 1.5 -2\n"2" "B" NA 3\n"4" "C" 1200.25 4\n',
    "taxa last": "x,y,sp\n1.5,-2,A a\n,3,B\n1200.25,4,C\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_ways_of_saving_give_the_clean_table(read, text):
    assert_frame_equal(read(text), CLEAN, check_dtype=False, check_exact=True)


@pytest.mark.parametrize("text", ["x,y\n" + ROWS, '"",x,y\n' + ROWS, "x y\n" + SPACED])
def test_row_names_without_a_heading(read, text):
    assert_frame_equal(read(text), CLEAN.rename_axis("row_names"), check_dtype=False)


def test_row_names_and_one_trait(read):
    assert read("x\nA;1,5\nB;2,5\n").x.to_dict() == {"A": 1.5, "B": 2.5}


@pytest.mark.parametrize("gap", ["NA", "#N/A", "#DIV/0!", "n/a", "-", "?", ".", "None", "nd"])
def test_spellings_of_missing(read, gap):
    np.testing.assert_equal(read(f"sp,x\nA,1\nB,{gap}\nC,2\n").x.to_numpy(), [1, np.nan, 2])


def test_categories_that_look_like_gaps_stay(read):
    table = read("sp,gram,armour\nA,+,None\nB,-,plates\nC,NA,\n")
    assert table.iloc[:2].to_numpy().tolist() == [["+", "None"], ["-", "plates"]]
    assert table.loc["C"].isna().all()


@pytest.mark.parametrize("names", [["007", "1", "NA"], ["1", "2", "3"], ["1.50", "1e3", "1e3"]])
def test_taxa_stay_text(read, names):
    table = read("id,x\n" + "".join(f"{name},1.5\n" for name in names))
    assert table.index.tolist() == names


def test_the_taxon_column_can_be_chosen_and_the_others_stay(read):
    text = "habitat,Species,x\nwet,A,1\nwet,B,2\n"
    assert read(text).Species.tolist() == ["A", "B"]
    assert read(text, "species").habitat.to_dict() == {"A": "wet", "B": "wet"}
    with pytest.raises(DataError, match="habitat, Species, x"):
        read(text, "tip")


@pytest.mark.parametrize("stray", ["n/a?", "3,5"])
def test_a_stray_cell_leaves_its_column_as_text(read, stray):
    table = read(f'sp,x,y\nA,"{stray}",1\nB,2,2\nC,4,3\n')
    assert table.x.tolist() == [stray, "2", "4"]
    assert table.y.tolist() == [1, 2, 3]


def test_numbers_around_a_stray_cell_get_decimal_points(read):
    assert read("sp;x\nA;1,5\nB;n/a?\nC;2,5\n").x.tolist() == ["1.5", "n/a?", "2.5"]


def test_options_settle_what_is_in_doubt(read):
    text = "sp\tx\nA\t1,234\nB\t12\n"
    assert read(text, decimal=".").x.tolist() == [1234, 12]
    assert read(text, decimal=",").x.tolist() == [1.234, 12]
    assert read("id,2001,2002\nA,1,2\n", header_line=1).columns.tolist() == ["2001", "2002"]
    assert read(",x\n1,5\n2,6\n", "row_names").index.tolist() == ["1", "2"]


LONG = "sp,x,y\n" + "A,1,2\n" * 100
REFUSED = {
    "empty": ("", "no table"),
    "header alone": ("sp,x\n", "no table"),
    "one column": ("sp\nA\nB\n", "no table"),
    "no header": (ROWS, "header_line=1"),
    "title but no header": ("Traits\n" + ROWS, "header_line=2"),
    "latin-1": ("sp,x\né,1\n".encode("latin-1"), "not UTF-8"),
    "utf-16": ("sp,x\nA,1\n".encode("utf-16-le"), "not UTF-8"),
    "doubtful mark": ("sp\tx\nA\t1,234\n", "'1,234' in column 'x'"),
    "bare decimal comma": ("sp,x,y\nA,3,5,2\nB,1,2\nC,1,2\n", "line 2: '2' is in column 4"),
    "late long row": (LONG + "B,1,2,3\n", "line 102 has 4 cells"),
    "gap among spaces": ("sp x y\nA 1 2\nB 3\nC 1 2\n", "line 3 has 2 cells"),
    "spaces in names": ("species x\nHomo sapiens 1\nMus musculus 2\n", "line 2 has 3 cells"),
    "open quote": (LONG + '"B,1,2\nC,1,2\n', "line 102: a quotation"),
    "ditto marks": ('sp,site,x\nA,wet,1\nB,",2\nC,",3\n', "line 3: a quotation"),
    "same name twice": ("sp,x,x\nA,1,2\n", "more than one column is named x"),
    "no taxon": ("sp,x\nA,1\n,2\n", "row 2 below the header"),
    "row numbers alone": ('"",x\n1,5\n2,6\n', "numbers its rows"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(FormatError, match=message):
        read(text)


def test_a_short_row_warns(read):
    with pytest.warns(NetregWarning, match="line 3"):
        assert np.isnan(read("sp,x,y\nA,1,2\nB,3\nC,1,2\n").y["B"])


def test_excel(tmp_path, monkeypatch):
    path = tmp_path / "traits.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"id": ["007", 1, "NA"], "x": 0.1}).to_excel(book, index=False)
        CLEAN.to_excel(book, sheet_name="traits", startrow=2, startcol=1)
        book.sheets["traits"]["A1"] = "Traits"
    assert read_traits(path).index.tolist() == ["007", "1", "NA"]
    assert_frame_equal(read_traits(path, sheet="traits"), CLEAN, check_dtype=False)
    with pytest.raises(FormatError, match="Sheet1, traits"):
        read_traits(path, sheet=2)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(FormatError, match=r"ete_netreg\[excel\]"):
        read_traits(path)


def test_a_damaged_workbook(tmp_path):
    (tmp_path / "traits.xlsx").write_text("sp,x\nA,1\n")
    with pytest.raises(FormatError, match="Excel workbook"):
        read_traits(tmp_path / "traits.xlsx")


@pytest.mark.parametrize("name", ["lizard", "caudata", "xiphophorus", "polemonium_individuals"])
def test_real_tables(shared, name):
    path = shared / "data" / f"{name}.csv"
    assert_frame_equal(read_traits(path), pd.read_csv(path, index_col=0))


@given(
    st.lists(st.floats(allow_infinity=False), min_size=1, max_size=8),
    st.sampled_from([",.", "\t.", " .", ";.", ";,", "\t,"]),
)
@example([999.0, 1.7e308], ",.")
def test_numbers_come_back_to_the_last_digit(read, values, marks):
    table = pd.DataFrame({"x": values, "y": 0.5}, [f"t{row}" for row in range(len(values))])
    text = table.to_csv(sep=marks[0], decimal=marks[1], na_rep="NA", index_label="sp")
    np.testing.assert_equal(read(text, na_values=[]).x.to_numpy(), values)


@given(st.lists(st.sampled_from([*'ab1,,;\t "\n\n', "NA", "2.5", "07"]), max_size=25).map("".join))
@example('a,b\n" ",\n')
def test_any_text_gives_a_table_or_a_message(read, text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NetregWarning)
        try:
            table = read(text)
        except NetregError:
            return
    assert all(isinstance(name, str) and name for name in table.index)


def test_written_text_cannot_be_a_formula():
    frame = pd.DataFrame(
        {"=y": [-1.5, 2.0], "note": pd.Categorical(["@a", "b"]), "mixed": [-3, "-x"]},
        index=pd.Index(["+A", "B"], name="taxon"),
    )
    before = frame.copy()
    assert list(csv.reader(io.StringIO(csv_text(frame)))) == [
        ["taxon", "'=y", "note", "mixed"],
        ["'+A", "-1.5", "'@a", "-3"],
        ["B", "2.0", "b", "'-x"],
    ]
    assert_frame_equal(frame, before)
