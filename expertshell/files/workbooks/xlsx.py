"""The number formats and formulas of .xlsx and .xlsm files, which are zipped XML."""

import posixpath
import re
from collections.abc import Iterator
from io import BytesIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from expertshell.files.workbooks.formats import PLAIN, Details, NumberFormat, Place, number_format

# Of the formats that a file need not spell out. The built-in currencies are those of whoever opens the file.
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_FORMULA_TAG = re.compile(rb"[<:]f[\s/>]")


class Xlsx:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        path = next(target for kind, target in self._links("").values() if kind == "officeDocument")
        book, links = ElementTree.fromstring(self._read(path)), self._links(path)
        self._sheets = {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            self._sheets[sheet.get("name")] = links[link][1]
        self._formats: dict[str, NumberFormat] = {}
        for kind, target in links.values():
            if kind == "styles":
                self._formats = _formats_by_style(ElementTree.fromstring(self._read(target)))
        settings = book.find("{*}calcPr")
        self._awaits_computing = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")

    def _read(self, part: str) -> bytes:
        return self._archive.read(self._parts[part.lower()])

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The parts that this one refers to: each one's kind and path, by the id of its link."""
        folder, name = posixpath.split(part)
        links = {}
        for link in ElementTree.fromstring(self._read(posixpath.join(folder, "_rels", f"{name}.rels"))):
            path = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            links[link.attrib["Id"]] = posixpath.basename(link.attrib["Type"]), path
        return links

    def details(self, sheet: str) -> Details:
        xml, details = self._read(self._sheets[sheet]), Details()
        if not self._formats and not _FORMULA_TAG.search(xml):
            return details  # which spares a plain sheet the slow walk below
        first_formula, has_result = None, False
        for place, cell in _cells(xml):
            if found := self._formats.get(cell.get("s", "0")):
                details.formats[place] = found
            if len(cell) and cell[0].tag.endswith("}f"):
                value = cell.findtext("{*}v")
                is_text = cell.get("t") == "inlineStr" or (cell.get("t") == "str" and value is not None)
                if not value and not is_text:
                    details.uncomputed = details.uncomputed or place
                first_formula = first_formula or place
                has_result = has_result or value not in ("0", "")
        # Programs that cannot compute store 0 for every formula, and ask for it to be computed on opening.
        if self._awaits_computing and not has_result:
            details.uncomputed = first_formula
        return details


def _formats_by_style(styles: Element) -> dict[str, NumberFormat]:
    """The formats that are not plain, by the number that a cell gives as its style."""
    codes = dict(_BUILT_IN)
    for each in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[each.attrib["numFmtId"]] = each.get("formatCode", "")
    formats = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        found = number_format(codes.get(style.get("numFmtId", "0"), ""))
        if found != PLAIN:
            formats[str(number)] = found
    return formats


def _cells(xml: bytes) -> Iterator[tuple[Place, Element]]:
    """A row or a cell that does not say where it is follows the one before."""
    row = -1
    columns: dict[str, int] = {}
    for _, element in ElementTree.iterparse(BytesIO(xml)):
        if not element.tag.endswith("}row"):
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            if letters and letters not in columns:
                columns[letters] = _column_number(letters)
            column = columns.get(letters, column + 1)
            yield (row, column), cell
        element.clear()


def _column_number(letters: str) -> int:
    """0 for A, and 26 for AA."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
