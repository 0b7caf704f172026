"""Splits a coding answer into the code that is its own, and its prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from operator import or_

from verifiers.app_eval.words import copied, repeated

COPIED_RUN = 4
SHAPE_RUN = 24
"""So many tokens with the same shape are a copy, whatever was renamed."""
FRESH_SHARE = 0.2
"""A line needs more than this share of tokens that are neither copied nor repeated."""

RESERVED = frozenset(
    """abstract any as async await boolean break case catch class const continue default delete do else enum
    export extends false finally for from function if implements import in infer instanceof interface keyof
    let never new null number of private protected public readonly return satisfies static string switch this
    throw true try type typeof undefined unknown var void while yield""".split()  # noqa: SIM905
)
_FENCE = re.compile(r"\s*+(?:```|~~~)[^`]*$")
_WORD = re.compile(r"[\w$]+")
_TOKEN = re.compile(rf"{_WORD.pattern}|\S")
# An unclosed string or comment runs to the end of its line, so no text is scanned twice.
_TEXT = re.compile(r"""//.*|/\*.*?(?:\*/|$)|^\s*+\*(?:\s.*|/|$)|(["'`])(?:\\.|(?!\1).)*+\1?""")
_SYNTAX = re.compile(r"[(){}\[\]=;<>]|\w\??: ?\S")
_UNFENCED_END = re.compile(r"(?:[{}(\[;,]|=>|\w\(.{0,200}\))$")
_UNFENCED_START = re.compile(r"(?:export|import|const|let|return|throw|type|//|/\*)(?:\s|\*)|[.<]\w")


@dataclass(frozen=True)
class Listing:
    code: str
    """Every line of code, with comments and worded strings taken out."""
    own: str
    """The lines of `code` that are neither the prompt's nor repeats."""
    size: int
    """The new tokens in the lines of `own` that have a word which the prompt lacks."""
    copied: int
    """The tokens that come from the prompt."""
    fenced: bool
    prose: list[str]
    """The lines around the code, and its comments."""


def read_listing(answer: str, prompt: str) -> Listing:
    code, prose, fenced = _split(answer)
    given = [_TOKEN.findall(_strip(line, []).lower()) for line in prompt.splitlines()]
    lines = [_TOKEN.findall(line.lower()) for line in code]
    source, tokens = list(chain(*given)), list(chain(*lines))
    shape = _shape(tokens)
    from_prompt = _either(copied(tokens, source, COPIED_RUN), copied(shape, _shape(source), SHAPE_RUN))
    stale = _either(from_prompt, repeated(shape, SHAPE_RUN))

    seen, prompt_words = set(map(tuple, given)), set(_WORD.findall(prompt.lower()))
    own, size, end = [], 0, 0
    for text, line in zip(code, map(tuple, lines), strict=True):
        start, end = end, end + len(line)
        fresh = stale.count(0, start, end)
        if line not in seen and fresh > FRESH_SHARE * len(line):
            own.append(text)
            # The prompt's words in another order have no run in common with it.
            if not prompt_words.issuperset(_WORD.findall(text.lower())):
                size += fresh
        seen.add(line)
    return Listing("\n".join(code), "\n".join(own), size, from_prompt.count(1), fenced, prose)


def _either(marks: bytes | bytearray, others: bytes | bytearray) -> bytes:
    return bytes(map(or_, marks, others))


def _split(answer: str) -> tuple[list[str], list[str], bool]:
    code: list[str] = []
    prose: list[str] = []
    fenced = False
    for line, in_fence in _lines(answer):
        if not (in_fence or _UNFENCED_END.search(line[-250:]) or _UNFENCED_START.match(line)):
            prose.append(line)
            continue
        comments: list[str] = []
        bare = _strip(line, comments)
        if _is_code(bare):
            code.append(bare)
            prose += comments
            fenced |= in_fence
        else:
            prose.append(line)
    return code, prose, fenced


def _lines(answer: str) -> Iterator[tuple[str, bool]]:
    in_fence = False
    for line in answer.splitlines():
        if _FENCE.match(line):
            in_fence = not in_fence
        elif line := line.strip():
            yield line, in_fence


def _strip(line: str, comments: list[str]) -> str:
    """Take out comments, and strings with several words. A string such as "listbox" is part of the code."""

    def blank(found: re.Match[str]) -> str:
        if not found[1]:
            comments.append(found[0])
            return ""
        return '""' if " " in found[0] else found[0]

    return _TEXT.sub(blank, line)


def _is_code(line: str) -> bool:
    """Code has syntax, and never four names in a row as a sentence does."""
    names = 0
    for piece in line.split():
        names = names + 1 if piece.isalpha() and piece not in RESERVED else 0
        if names == 4:
            return False
    return _SYNTAX.search(line) is not None


def _shape(tokens: list[str]) -> list[str]:
    """The tokens, with every name and number blanked."""
    return [
        "" if token not in RESERVED and (token[0].isalnum() or token[0] in "_$") else token
        for token in tokens
    ]
