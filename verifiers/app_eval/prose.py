"""The sentences in which an answer says something of its own.

A word is the answer's own unless it is a keyword, a word of the prompt, a number, or part of a run
that was copied from the prompt or said before. Only sentences with enough such words earn anything.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from verifiers.app_eval.words import PhraseFinder, copied, repeated, words

COPIED_RUN = 4
REPEATED_RUN = 4
OWN_WORDS = 2
"""What a sentence needs to count at all, and again for each keyword that it earns."""
OWN_SHARE = 0.3
"""Below this share of own words, a sentence is the prompt or an earlier sentence, lightly changed."""
LIST_LENGTH = 4
"""So many keywords, with at most a word between neighbours, are a list and not a use."""

_SENTENCE_END = re.compile(r"[.!?]\s|[。।]")
Use = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class Sentence:
    line: int
    words: list[str]
    """Those that were neither copied nor repeated."""
    own: set[str]
    keywords: list[str]


@dataclass(frozen=True)
class Prose:
    sentences: list[Sentence]
    vocabulary: int
    """How many different words of its own the answer has."""
    keywords: set[str]


def read_prose(lines: Sequence[str], prompt: str, keywords: Sequence[str]) -> Prose:
    sentences = list(_sentences(lines, words(prompt), PhraseFinder(keywords)))
    vocabulary: set[str] = set()
    used: set[str] = set()
    for sentence in sentences:
        vocabulary |= sentence.own
        new = [keyword for keyword in sentence.keywords if keyword not in used]
        used.update(new[: len(sentence.own) // OWN_WORDS])
    # A keyword such as `=>` has no words to be found by.
    for symbol in (keyword for keyword in keywords if not words(keyword)):
        if any(symbol in lines[line] for line in {sentence.line for sentence in sentences}):
            used.add(symbol)
    return Prose(sentences, len(vocabulary), used)


def _sentences(lines: Sequence[str], prompt: list[str], finder: PhraseFinder) -> Iterator[Sentence]:
    tokens: list[str] = []
    spans = []
    for number, line in enumerate(lines):
        for piece in _SENTENCE_END.split(line):
            if found := words(piece):
                spans.append((number, len(tokens), len(tokens) + len(found)))
                tokens += found

    # With keywords and numbers blanked, a template that is filled in again and again is a repeat.
    template = [token if token[0].isalpha() and token[-1] > "9" else "" for token in tokens]
    uses = list(finder.find(tokens))
    for start, end, _ in uses:
        template[start:end] = [""] * (end - start)
    from_prompt, repeats = copied(tokens, prompt, COPIED_RUN), repeated(template, REPEATED_RUN)
    keywords_at: dict[int, list[str]] = {}
    for start, _, keyword in _outside_lists(uses):
        keywords_at.setdefault(start, []).append(keyword)

    given = {"", *prompt}
    for number, start, end in spans:
        fresh = [at for at in range(start, end) if not (from_prompt[at] or repeats[at])]
        own = [template[at] for at in fresh if template[at] not in given]
        if len(own) >= OWN_SHARE * (end - start) and len(different := set(own)) >= OWN_WORDS:
            used = dict.fromkeys(keyword for at in fresh for keyword in keywords_at.get(at, ()))
            yield Sentence(number, [tokens[at] for at in fresh], different, list(used))


def _outside_lists(uses: Sequence[Use]) -> Iterator[Use]:
    group: list[Use] = []
    for use in uses:
        if group and use[0] > group[-1][1] + 1:
            yield from group if len(group) < LIST_LENGTH else ()
            group = []
        group.append(use)
    yield from group if len(group) < LIST_LENGTH else ()
