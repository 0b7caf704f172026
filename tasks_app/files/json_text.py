"""JSON and JSON Lines, which are one or many JSON documents."""

import json
import re

from tasks_app.errors import BadInput
from tasks_app.files.limits import Allowance, check_depth
from tasks_app.files.values import Bare, Record, Rows, decoded, rows_of

_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[][{},\n]')
_START = re.compile(r"\S")


def rows(content: bytes) -> Rows:
    text = decoded(content)
    lines = iter(_object_lines(text))
    decoder = json.JSONDecoder(
        parse_int=Bare,
        parse_float=Bare,
        object_pairs_hook=lambda pairs: Record(((key, _typed(value)) for key, value in pairs), next(lines)),
        # Data frames write NaN for an empty cell.
        parse_constant=lambda name: None if name == "NaN" else name,
    )
    line, counted, end = 1, 0, 0
    documents = Allowance()
    while start := _START.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        documents.spend(1)
        try:
            document, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise BadInput(f"what starts on line {line} is not JSON: {cause}.") from None
        yield from rows_of(document, line)


def _typed(value: object) -> object:
    return Bare(json.dumps(value)) if isinstance(value, bool) else value


def _object_lines(text: str) -> list[int]:
    """Check the limits, and give the first line of each object, in the order that the objects close."""
    allowance = Allowance()
    line = 1
    opened: list[int] = []
    closed = []
    for match in _TOKEN.finditer(text):
        token = text[match.start()]
        if token == "\n":
            line += 1
        elif token == ",":
            allowance.spend(1)
        elif token in "[{":
            allowance.spend(1)
            opened.append(line)
            check_depth(len(opened), line)
        elif token in "]}":
            if not opened:
                break
            began = opened.pop()
            if token == "}":
                closed.append(began)
    return closed
