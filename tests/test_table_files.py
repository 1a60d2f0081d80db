"""The shipped decision tables, and tables in files as people and spreadsheets save them."""

import csv
from datetime import date
from itertools import product
from pathlib import Path

import pytest
import xlsxwriter

from expertshell.inference.evaluation import evaluate
from tests.helpers import parsed, shell, shipped

WELL = {
    "respiration": 16,
    "scale": 1,
    "saturation": 98,
    "oxygen": "no",
    "systolic": 120,
    "pulse": 70,
    "consciousness": "alert",
    "temperature": 37,
}
EDGES = {
    "respiration": [0, 8, 9, 11, 12, 20, 21, 24, 25, 100],
    "systolic": [0, 90, 91, 100, 101, 110, 111, 219, 220, 350],
    "pulse": [0, 40, 41, 50, 51, 90, 91, 110, 111, 130, 131, 350],
    "consciousness": ["alert", "confused", "voice", "pain", "unresponsive"],
    "temperature": [20, 35.0, 35.1, 36.0, 36.1, 38.0, 38.1, 39.0, 39.1, 46],
}


def news2(respiration, scale, saturation, oxygen, systolic, pulse, consciousness, temperature):
    """The total and the risk, by each reading's distance from its normal band."""
    if scale == 1:
        spo2 = (saturation < 96) + (saturation < 94) + (saturation < 92)
    else:
        spo2 = (saturation < 88) + (saturation < 86) + (saturation < 84)
        spo2 += (oxygen == "yes") * ((saturation > 92) + (saturation > 94) + (saturation > 96))
    points = [
        (respiration < 12) + 2 * (respiration < 9) + 2 * (respiration > 20) + (respiration > 24),
        spo2,
        2 * (oxygen == "yes"),
        (systolic < 111) + (systolic < 101) + (systolic < 91) + 3 * (systolic > 219),
        (pulse < 51) + 2 * (pulse < 41) + (pulse > 90) + (pulse > 110) + (pulse > 130),
        3 * (consciousness != "alert"),
        (temperature < 36.1) + 2 * (temperature < 35.1) + (temperature > 38) + (temperature > 39),
    ]
    total = sum(points)
    return total, "high" if total > 6 else "medium" if total > 4 else "low-medium" if 3 in points else "low"


def batch(rules, cases):
    with Path("cases.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, cases[0])
        writer.writeheader()
        writer.writerows(cases)
    run = shell(f"batch {rules} cases.csv --output out.csv")
    assert run.status == 0, run.err
    return list(csv.DictReader(Path("out.csv").read_text().splitlines()))


def test_news2_agrees_with_plain_python_at_every_pair_of_band_edges():
    changes = [{name: value} for name, values in EDGES.items() for value in values]
    changes += [
        {"scale": scale, "saturation": saturation, "oxygen": oxygen}
        for scale, saturation, oxygen in product([1, 2], [0, *range(82, 101)], ["yes", "no"])
    ]
    cases = [WELL | one | other for one, other in product(changes, repeat=2)]
    for case, row in zip(cases, batch("news2", cases), strict=True):
        risks = [
            name[len("risk is ") :] for name in row if name.startswith("risk is ") and float(row[name]) > 0
        ]
        assert (float(row["score"]), *risks) == news2(**case), case


def test_news2_is_high_once_no_missing_reading_could_lower_it():
    network = shipped("news2")
    answers = parsed(network, {"respiration": 30, "pulse": 140, "consciousness": "pain"})
    assert evaluate(network, answers).beliefs["risk is high"] == 1


def test_news2_credits_the_chart_and_warns_with_every_result():
    title = shipped("news2").base.title
    assert "Royal College of Physicians" in title
    assert "not for clinical use" in title
    for change in (
        {},
        {"pulse": 40},
        {"pulse": 40, "oxygen": "yes"},
        {"pulse": 40, "systolic": 80, "scale": 2, "oxygen": "yes"},
    ):
        answers = " ".join(f"--set {name}={value}" for name, value in (WELL | change).items())
        assert "not for clinical use" in shell(f"run news2 {answers}").out


def test_the_shipped_tariff_reads_its_own_file_from_any_folder():
    Path("postage.csv").write_text("zone,then price\n-,1\n")
    assert shell("run postage --set zone=world --set weight=3 --json").json["values"]["price"] == 35.5


def run_table(name, *answers):
    Path("t.rules").write_text(f'table t from "{name}"\n')
    return shell(["run", "t.rules", "--json", *(f"--set={each}" for each in answers)])


PLAIN = "zone,weight,then price\nhome,<= 2.5,4.5\nhome,> 2.5,1250.75\nfar,-,11\n"
SAVED = {
    "plain": PLAIN,
    "BOM and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "Excel's separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "titles": "Prices for 2027,,\n\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "capitals": PLAIN.upper(),
    "spaces": PLAIN.replace(",", " , "),
    "thousands": PLAIN.replace("1250.75", '"1,250.75"'),
    "thousands by points": PLAIN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "thousands by spaces": PLAIN.replace("1250", "1\u00a0250"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_csv_file_means_the_same_however_it_is_saved(text):
    Path("t.csv").write_bytes(text.encode())
    for weight, price in (("2.5", 4.5), ("2.6", 1250.75)):
        assert [*run_table("t.csv", "zone=home", f"weight={weight}").json["values"].values()] == [price]


@pytest.mark.parametrize(
    ("text", "price"),
    [
        ('a,then p\n< 5,"1,250.50"\nelse,"2,000.00"\n', 1250.5),
        ("a;then p\n< 5;1.250\nelse;4.25\n", 1.25),
        ("a;then p\n< 5;0.125\n", 0.125),
        ("Tariff 1.200\na;then p\n< 5;2\n", 2),
    ],
)
def test_a_number_with_one_reading_is_taken(text, price):
    Path("t.csv").write_text(text)
    assert run_table("t.csv", "a=3").json["values"] == {"p": price}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;then p\n< 1.000;2\nelse;3,5\n", "row 2: `1.000` could mean 1000 or 1"),
        ("a;then p\n< 1;2\n[1..2.500);3\n", "row 3: `2.500` could mean 2500 or 2.5"),
        ('a,then p\n"< 1,200",2\n', "row 2, column `a`: error: `1,200` could mean 1200 or 1.2"),
        ("a;then p\n2,5;1\n", "could be a list or one number"),
        ("a,then p\n18-25,1\n", "write `18 to 25`"),
        ("a,then p\n< 15%,1\n", "`15%` could mean 15 or 0.15"),
        ("a,then p\n< 5,03/04/2027\n", "would be read as a division"),
        ("a,then p\n< 5,low\nelse,#N/A\n", "row 3, column `then p`: error: this cell holds the error `#N/A`"),
        ("a,then p\n< 5,$11\nelse,$12\n", "takes no `$`"),
        ("a;then p\n< 5;15.01.2027\n", "write `2027-01-15`"),
        ("a,then p\n#REF!,1\n", "holds the error `#REF!`"),
        ("a,then p\n< 5,4,5\n", "this row has 3 cells"),
        ("", "no column that concludes"),
    ],
)
def test_what_could_be_misread_is_refused(text, message):
    Path("t.csv").write_text(text)
    run = run_table("t.csv")
    assert run.status == 2
    assert message in run.out + run.err


def test_a_sheet_with_a_title_merged_cells_dates_and_amounts():
    with xlsxwriter.Workbook("t.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Notes").write("A1", "Ask before you change a price.")
        sheet = book.add_worksheet("Prices")
        sheet.merge_range("B1:E1", "Prices for 2027")
        sheet.write_row("B3", ["Zone", "Weight", "Then price", "Then due"])
        sheet.merge_range("B4:B5", "home")
        sheet.write_row("C4", ["<= 2", 4.5, date(2027, 3, 4)])
        sheet.write_row("C5", ["> 2", None, date(2027, 4, 3)])
        sheet.write("D5", 1250.75, book.add_format({"num_format": '#,##0.00 "€"'}))
        sheet.write_row("B7", ["far", None, 11, date(2027, 5, 6)])
    values = run_table("t.xlsx", "zone=home", "weight=3").json["values"]
    assert values == {"price": 1250.75, "due": "2027-04-03"}
    assert run_table("t.xlsx", "zone=far").json["values"]["price"] == 11
