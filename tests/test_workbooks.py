"""A workbook's cells are read as they are shown."""

import zipfile
from datetime import date, datetime
from pathlib import Path

import pytest
import xlsxwriter
import xlwt

from expertshell.errors import ExpertShellError
from expertshell.files.opening import open_table
from expertshell.files.tables import joined
from tests.helpers import shell

# A value, its format, and the text and currency that are read.
CELLS = [
    (0.85, "0%", "85%", ""),
    (0.07, "0.00%", "7%", ""),
    (0.12345, "0.0%;[Red]-0.0%", "12.345%", ""),
    (85, '0"%"', "85%", ""),
    (1234.5, "#,##0.00\\ [$€-407]", "1234.5", "€"),
    (12, '"$"#,##0.00_);\\("$"#,##0.00\\)', "12", "$"),
    (12, '#,##0.00\\ "zł"', "12", "zł"),
    (12, '0 "kg"', "12", ""),
    (0.1 + 0.2, "General", "0.3", ""),
    (1234567890123456, "0", "1234567890123456", ""),
    (date(2025, 3, 1), "dd/mm/yyyy", "2025-03-01", ""),
    (datetime(2025, 3, 1), "yyyy-mm-dd hh:mm", "2025-03-01", ""),
    (datetime(2025, 3, 1, 12), "yyyy-mm-dd hh:mm", "2025-03-01T12:00:00", ""),
    ("12.000", "0%", "12.000", None),
]


def read(name):
    with open_table(Path(name), lambda notice: None) as table:
        return joined(table.blocks())


@pytest.mark.parametrize("name", ["t.xlsx", "t.xlsm", "t.xls"])
def test_formats_and_merged_cells(name):
    is_old = name == "t.xls"
    book = xlwt.Workbook() if is_old else xlsxwriter.Workbook(name)
    sheet = book.add_sheet("s") if is_old else book.add_worksheet()
    sheet.write(2, 1, "ward")
    sheet.write(2, 2, "value")
    for row, (value, code, _, _) in enumerate(CELLS, 3):
        style = xlwt.easyxf(num_format_str=code) if is_old else book.add_format({"num_format": code})
        sheet.write(row, 2, value, style)
    if is_old:
        sheet.write_merge(1, 1, 1, 2, "A title")
        sheet.write_merge(3, 2 + len(CELLS), 1, 1, "east")
        book.save(name)
    else:
        sheet.merge_range(1, 1, 1, 2, "A title")
        sheet.merge_range(3, 1, 2 + len(CELLS), 1, "east")
        book.close()
    block = read(name)
    assert block.cells.rows() == [("east", text) for _, _, text, _ in CELLS]
    assert block.stored.rows() == [(None, currency) for *_, currency in CELLS]
    assert (block.lines[0], block.separator) == (4, "")


def write_ods(rows):
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def test_open_document():
    def cell(kind, more, text=""):
        return (
            f'<table:table-cell office:value-type="{kind}" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    header = "".join(cell("string", "", name) for name in "abc")
    first = cell("string", 'table:number-rows-spanned="2"', "east")
    first += cell("percentage", 'office:value="0.85" table:number-columns-repeated="2"')
    second = "<table:covered-table-cell/>" + cell("currency", 'office:currency="EUR" office:value="2.5"')
    write_ods(["<table:table-cell/>", header, first, second + cell("date", 'office:date-value="2025-03-01"')])
    block = read("t.ods")
    assert block.cells.rows() == [("east", "85%", "85%"), ("east", "2.5", "2025-03-01")]
    assert block.stored.row(1) == (None, "EUR", "")
    write_ods([header, second + '<table:table-cell table:formula="of:=1+1"/>'])
    with pytest.raises(ExpertShellError, match="the formula in cell C2"):
        read("t.ods")


@pytest.mark.parametrize("stored", ["", 0, 2])
def test_a_formula_needs_its_value(stored):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet("s")
        sheet.write_column(0, 0, ["a", 1])
        sheet.write_formula(2, 0, "=A2+1", None, stored)
    if stored:
        assert read("t.xlsx").cells["a"].to_list() == ["1", "2"]
    else:
        with pytest.raises(ExpertShellError, match=r"t\.xlsx:3: the formula in cell A3 of sheet `s` has no"):
            read("t.xlsx")


def test_the_sheet_with_the_wanted_columns_is_read():
    with xlsxwriter.Workbook("t.xlsx") as book:
        cover = book.add_worksheet("Cover")
        cover.write_column(0, 0, ["Read me", "=TODAY()"])
        for name, today in (("May", "rain"), ("June", "dry")):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["today", "tomorrow"])
            sheet.write_row(1, 0, [today, "rain"])
    run = shell("batch weather t.xlsx -o out.csv")
    assert "`May` is the one that is read. `June` would fit as well." in run.err
    assert "\nrain,rain," in Path("out.csv").read_text()
    shell("batch weather t.xlsx -o out.csv --sheet june")
    assert "\ndry,rain," in Path("out.csv").read_text()
    assert shell("evaluate weather t.xlsx --target tomorrow --json").json["cases"] == 1
    assert "`May` is the one" in shell("learn t.xlsx --target tomorrow").err
    assert "its sheets are Cover, May and June" in shell("batch weather t.xlsx -o x.csv --sheet 7").err
    assert "is no workbook" in shell("batch weather out.csv -o x.csv --sheet May").err
