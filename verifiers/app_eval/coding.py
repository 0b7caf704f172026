"""The verifier of coding tasks, and its standard scoring."""

import re

from verifiers.app_eval import eliza, typescript
from verifiers.app_eval.base import Heuristic, Part, coverage, on_topic
from verifiers.app_eval.listing import read_listing
from verifiers.app_eval.prose import read_prose
from verifiers.app_eval.words import PhraseFinder, plain, words
from verifiers.verdict import Evidence, Verdict

FULL_SUBSTANCE = 45
"""Tokens of its own code: three full lines. With fewer, no part counts in full."""
OWN_PER_COPIED = 0.5
"""An answer that returns the prompt's code needs this much of its own too, or it is an echo with changes."""
FULL_EXPLANATION = 45
"""Different words of its own. About 80 words have so many."""

_ANY = re.compile(r":\s*+any\b")


class Coding(Heuristic):
    """A heuristic score for TypeScript: code presence, keywords, quality, completeness and explanation."""

    default_weights = {
        "code_presence": 0.3,
        "keyword_coverage": 0.2,
        "typescript_quality": 0.2,
        "completeness": 0.2,
        "explanation": 0.1,
    }

    def standard_parts(self, answer: str) -> dict[str, Part]:
        prompt, keywords = plain(self.prompt), list(dict.fromkeys(self.keywords))
        listing = read_listing(plain(answer), prompt)
        prose = read_prose(listing.prose, prompt, keywords)
        own = listing.own
        if not own:
            presence = Part(0.0, "no code of its own")
        else:
            presence = Part(1.0, "a fenced block") if listing.fenced else Part(0.8, "code with no fence")
        explained = f"{prose.vocabulary} different words of its own; {FULL_EXPLANATION} earn full marks"
        parts = {
            "code_presence": presence,
            "typescript_quality": typescript.quality(_ANY.sub("", own)),
            "completeness": typescript.completeness(own, has_arrow="=>" in own, braces_in=listing.code),
            "explanation": Part(min(prose.vocabulary / FULL_EXPLANATION, 1.0), explained),
        }
        used = prose.keywords | {keyword for *_, keyword in PhraseFinder(keywords).find(words(own))}
        missing = [each for each in keywords if each not in used and (words(each) or each not in own)]
        substance = listing.size / max(FULL_SUBSTANCE, OWN_PER_COPIED * listing.copied)
        return {
            name: part.scaled(substance, "the answer has little code of its own")
            for name, part in on_topic(parts, coverage(keywords, missing) if keywords else None).items()
        }

    def eliza_verdict(self, evidence: Evidence) -> Verdict:
        if failed := self.zero_if_failed(evidence):
            return failed
        parts, feedback = eliza.coding(str(evidence["answer"]), self.keywords)
        share, weights = eliza.weigh_coding(parts, self.criteria, self.default_weights)
        return self.verdict(round(share * self.max_score, 1), parts, weights, feedback=feedback)
