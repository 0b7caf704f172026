"""Excel workbooks. Excel turns what is typed into numbers and dates, so this turns them back."""

import io
import re
import warnings
import zipfile
from datetime import datetime
from decimal import Decimal
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from tasks_app.errors import BadInput
from tasks_app.files.limits import MAX_BYTES, Allowance
from tasks_app.files.table import NO_HEADER, Lines, find_header, rows_under
from tasks_app.files.values import Rows, Unreadable

MAX_UNPACKED = 2 * MAX_BYTES
_FORMAT = re.compile(r'"?(?P<sign>[$€£]?)"?(?P<whole>#,##0|0+)(?:\.(?P<places>0+))?(?P<percent>%?)')
_RETYPE = "Format the column as Text and type it again."

# It warns of each feature that it would drop on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def rows(content: bytes) -> Rows:
    try:
        yield from _rows(io.BytesIO(content))
    except BadInput:
        raise
    except Exception:
        # A damaged workbook fails somewhere in zip, XML or openpyxl, with an error of any class.
        raise BadInput("not an xlsx workbook, or one that is damaged or has a password.") from None


def _rows(file: io.BytesIO) -> Rows:
    members = zipfile.ZipFile(file).infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED:
        raise BadInput(f"it unpacks to more than the limit of {MAX_UNPACKED // 2**20} MB.")
    allowance = Allowance()
    sheets = load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
    found = False
    for sheet in sheets:
        lines = _lines(sheet, f"sheet {sheet.title}, " if len(sheets) > 1 else "", allowance)
        if sheet.sheet_state == "visible" and (header := find_header(lines)):
            found = True
            yield from rows_under(header, lines)
    if not found:
        raise BadInput(NO_HEADER)


def _lines(sheet: Any, prefix: str, allowance: Allowance) -> Lines:
    # Some programs record the sheet's size wrongly, which would cut rows off.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        allowance.spend(len(row) or 1, sum(len(cell.value) for cell in row if isinstance(cell.value, str)))
        yield f"{prefix}row {number}", [_typed(cell) for cell in row]


def _typed(cell: Any) -> str | Unreadable:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Unreadable(f"is the formula error {value}.")
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        return str(value).upper()
    style = cell.number_format.split(";")[0].replace("\\", "").removesuffix("_)")
    if isinstance(value, int | float):
        return _number(value, style)
    if isinstance(value, datetime) and style.lower() == "yyyy-mm-dd":
        return value.date().isoformat()
    return Unreadable(f"was turned into a date or time by Excel. {_RETYPE}")


def _number(value: float, style: str) -> str | Unreadable:
    # Excel keeps 15 digits, and puts zeros for the rest.
    if abs(value) >= 1e15:
        return Unreadable(f"has more digits than Excel keeps. {_RETYPE}")
    number = Decimal(f"{value:.15g}")
    if style.lower() in ("general", "@"):
        return f"{number:f}"
    if not (parts := _FORMAT.fullmatch(style)):
        return Unreadable(f"is a number in the format {style[:30]}. {_RETYPE}")
    number = (number * 100).normalize() if parts["percent"] else number
    grouped = "," in parts["whole"]
    whole, _, places = format(abs(number), ",f" if grouped else "f").partition(".")
    # A format adds zeros, and never takes away digits that were typed.
    whole = whole if grouped else whole.zfill(len(parts["whole"]))
    places = places.ljust(len(parts["places"] or ""), "0")
    return f"{'-' * (number < 0)}{parts['sign']}{whole}{'.' * bool(places)}{places}{parts['percent']}"
