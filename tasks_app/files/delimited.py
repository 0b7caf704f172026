"""CSV and TSV."""

import csv
import io
from itertools import islice
from typing import Any

from tasks_app.errors import BadInput
from tasks_app.files.columns import is_header
from tasks_app.files.limits import MAX_BYTES, Allowance
from tasks_app.files.table import HEADER_WITHIN, NO_HEADER, Lines, rows_under
from tasks_app.files.values import Rows, decoded

# The default would refuse a prompt of 128 KB.
csv.field_size_limit(MAX_BYTES)

SNIFFED = 500


def rows(content: bytes) -> Rows:
    # Line breaks inside cells become \n too, so that a task is the same whichever system saved it.
    text = io.StringIO(decoded(content), newline=None)
    for number, line in enumerate(islice(text, HEADER_WITHIN), 1):
        # Only the header is sniffed, because prompts are full of commas, semicolons and quotes.
        start = line[:SNIFFED].rstrip("\n")
        try:
            dialect = csv.Sniffer().sniff(start, delimiters=",\t;|")
        except csv.Error:
            continue
        options: dict[str, Any] = {
            "delimiter": dialect.delimiter,
            "skipinitialspace": dialect.skipinitialspace,
        }
        header = next(csv.reader([line], **options))
        if is_header(header):
            return rows_under((f"line {number}", header), _lines(text, number, options))
    raise BadInput(NO_HEADER)


def _lines(text: io.StringIO, above: int, options: dict[str, Any]) -> Lines:
    reader = csv.reader(text, strict=True, **options)
    allowance = Allowance()
    while True:
        place = f"line {above + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error:
            raise BadInput(
                f"{place}: a cell starts with a quote and does not end with one. "
                'Put the whole cell in quotes, and write each quote inside it as "".'
            ) from None
        if cells is None:
            return
        allowance.spend(len(cells) or 1)
        yield place, cells
