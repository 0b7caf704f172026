"""Splits a coding answer into the code that is its own, and its prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from verifiers.app_eval.words import copied, repeated

SHAPE_RUN = 24
"""So many tokens with the same shape are a copy, whatever was renamed."""
STALE_SHARE = 0.8

RESERVED = frozenset(
    """abstract any as async await boolean break case catch class const continue default delete do else enum
    export extends false finally for from function if implements import in infer instanceof interface keyof
    let never new null number of private protected public readonly return satisfies static string switch this
    throw true try type typeof undefined unknown var void while yield""".split()
)
_FENCE = re.compile(r"\s*+(?:```|~~~)[^`]*$")
_TOKEN = re.compile(r"[\w$]+|\S")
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
    """The tokens in `own`."""
    fenced: bool
    prose: list[str]
    """The lines around the code, and its comments."""


def read_listing(answer: str, prompt: str) -> Listing:
    code, prose, fenced = _split(answer)
    given = [_TOKEN.findall(_strip(line, [])) for line in prompt.splitlines()]
    lines = [_TOKEN.findall(line) for line in code]
    shape = _shape(lines)
    from_prompt, repeats = copied(shape, _shape(given), SHAPE_RUN), repeated(shape, SHAPE_RUN)

    seen = {tuple(tokens) for tokens in given}
    own, size, end = [], 0, 0
    for line, tokens in zip(code, lines, strict=True):
        start, end = end, end + len(tokens)
        stale = max(from_prompt.count(1, start, end), repeats.count(1, start, end))
        if tuple(tokens) not in seen and stale < STALE_SHARE * len(tokens):
            own.append(line)
            size += len(tokens) - stale
        seen.add(tuple(tokens))
    return Listing("\n".join(code), "\n".join(own), size, fenced, prose)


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


def _shape(lines: list[list[str]]) -> list[str]:
    return [
        token if token in RESERVED or not (token[0].isalnum() or token[0] in "_$") else ""
        for tokens in lines
        for token in tokens
    ]
