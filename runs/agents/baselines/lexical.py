"""A grounder that matches an instruction's words to the accessibility tree. It knows no site."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from runs.agents.baselines.lexical_extract import extract
from runs.agents.baselines.script import FREE
from runs.agents.baselines.tree import Node, Request, read_question
from runs.agents.baselines.words import keywords, likeness, same, words
from runs.agents.protocol import Answer, Model, OnWait, Question
from tasks_app.spec import TaskSpec

FIELDS = {"textbox", "searchbox", "spinbutton", "combobox"}
DROPDOWNS = {"select", "combobox", "listbox", "button"}
CHOICES = {"option", "radio", "menuitem", "menuitemradio"}
CONTROLS = FIELDS | DROPDOWNS | CHOICES | {"link", "checkbox", "switch", "tab", "DisclosureTriangle"}
# What people call an element, and the roles that they may mean.
ROLES: dict[str, Collection[str]] = {
    **{role.casefold(): {role} for role in CONTROLS | {"heading", "image", "slider"}},
    **dict.fromkeys(["box", "field", "input", "textbox"], FIELDS),
    "button": {"button", "DisclosureTriangle"},
    "dropdown": DROPDOWNS,
    "option": CHOICES,
    "swatch": {"radio", "button"},
}
VERBS = keywords(
    "click press tap open go choose pick select check tick uncheck untick toggle find hover over"
)

NAME = re.compile(r""""[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w)""")
NEAR = re.compile(rf"\s(?:in|for|of|under|near|beside|next to)\s(?:the\s)?({NAME.pattern})")
TYPING = (
    re.compile(r'(?:type|enter|write|put) (?P<value>".*?"|.+?) (?:in|into) (?P<target>.+)', re.I),
    re.compile(r"fill (?:in |out )?(?P<target>.+?) with (?P<value>.+)", re.I),
)
CHOOSING = re.compile(r'(?:select|choose|pick) (?P<value>".*?"|.+?) (?:from|in) (?P<target>.+)', re.I)
KEY = re.compile(r"(?:press|hit) (?:the )?(enter|tab|escape|space|backspace|arrow\w+)\b(?! button)", re.I)


class Lexical(Model):
    async def answer(self, question: Question, *, task: TaskSpec, on_wait: OnWait) -> Answer:
        request = read_question(question)
        if question.name == "Act":
            return Answer(act(request), usage=FREE)
        if question.name == "Observation":
            return Answer({"elements": observe(request)}, usage=FREE)
        return Answer(extract(request, question.schema), usage=FREE)


@dataclass(frozen=True)
class Target:
    """An element as an instruction describes it."""

    name: str | None
    """The quoted name, if there is one."""
    words: set[str]
    roles: Collection[str]
    near: str | None

    @classmethod
    def read(cls, phrase: str, roles: Collection[str] = ()) -> "Target":
        quoted = NAME.search(phrase)
        near = NEAR.search(phrase, quoted.end()) if quoted else None
        rest = [word for word in words(NAME.sub(" ", phrase)) if word not in VERBS]
        role = "radio" if "radio" in rest else next((w for w in reversed(rest) if w in ROLES), "")
        name = _unquoted(quoted[0]) if quoted else None
        wanted = set(words(name)) if name is not None else keywords(" ".join(rest)) - ROLES.keys()
        return cls(name, wanted, roles or ROLES.get(role, ()), _unquoted(near[1]) if near else None)

    def fit(self, node: Node) -> float:
        """0 where the node cannot be meant. A quoted name must be there in full."""
        own = set(words(node.name))
        if self.name is not None and same(self.name, node.name):
            match = 2.0
        elif self.name is not None:
            match = likeness(self.words, own) if self.words <= own else 0.0
        else:
            match = likeness(self.words, own) if self.words else 0.1 * (node.role in self.roles)
        if not match or node.role == "RootWebArea":
            return 0.0
        return match + 1.5 * (node.role in self.roles) + 0.5 * (node.role in CONTROLS)

    def find(self, nodes: list[Node]) -> Node | None:
        fits = {node: self.fit(node) for node in nodes}
        if not (top := max(fits.values(), default=0)):
            return None
        best = [node for node, fit in fits.items() if fit == top]
        if self.near:
            anchors = [node for node in nodes if same(self.near, node.name)]
            anchors = anchors or [node for node in nodes if set(words(self.near)) <= set(words(node.name))]
            return _nearest(best, anchors) if anchors else None
        # An open dialog covers the rest of the page.
        return max(best, key=lambda node: any("dialog" in above.role for above in node.ancestors()))


def act(request: Request) -> dict[str, Any]:
    instruction, nodes = request.instruction.rstrip("."), request.nodes
    if choosing := CHOOSING.fullmatch(instruction):
        return _choose(request, _unquoted(choosing["value"]), choosing["target"])
    if not nodes:
        return _answer(None)
    if key := KEY.match(instruction):
        return _answer(nodes[0].action("press", key[1][0].upper() + key[1][1:]))
    if instruction.casefold().startswith("scroll"):
        return _answer(_scroll(instruction, nodes))
    if typing := next(filter(None, (form.fullmatch(instruction) for form in TYPING)), None):
        fields = [node for node in nodes if node.role in FIELDS]
        target = Target.read(typing["target"], FIELDS)
        field = target.find(fields) or (fields[0] if len(fields) == 1 and target.name is None else None)
        return _answer(field.action("fill", _unquoted(typing["value"])) if field else None)
    method = {"hover": "hover", "double": "doubleClick"}.get(next(iter(words(instruction)), ""), "click")
    node = Target.read(instruction).find(nodes)
    return _answer(node.action(method) if node else None)


def observe(request: Request) -> list[dict[str, Any]]:
    """Every element of the role that is named whose name fits, or else the best match of any role."""
    target = Target.read(request.instruction)
    found = [node for node in request.nodes if node.role in target.roles and target.fit(node)]
    if not found and target.roles:
        # "The size options": the words may name the group rather than its members.
        found = [
            node
            for node in request.nodes
            if node.role in target.roles
            and any(target.words & keywords(above.name) for above in list(node.ancestors())[:-1])
        ]
    elif not re.search(r"\b(all|every|each)\b|s$", request.instruction.rstrip("."), re.I):
        found = []
    found = found or list(filter(None, [target.find(request.nodes)]))
    return [node.action(_usual_method(node)) for node in found]


def _choose(request: Request, value: str, phrase: str) -> dict[str, Any]:
    option = Target(value, set(words(value)), CHOICES, None)
    if request.second_step:
        node = option.find(request.nodes)
        return _answer(node.action("click") if node else None)
    named = Target.read(phrase, DROPDOWNS - {"button"})
    groups = [node for node in request.nodes if node.children and named.fit(node)]
    for group in sorted(groups, key=named.fit, reverse=True):
        if listed := option.find([node for node in group.walk() if node.role in CHOICES | {"button"}]):
            return _pick(listed)
    closed = named.find([node for node in request.nodes if node.role in DROPDOWNS])
    if closed is None:
        listed = option.find([node for node in request.nodes if node.role in CHOICES])
        return _pick(listed) if listed else _answer(None)
    return _answer(None) if closed.role == "select" else _answer(closed.action("click"), two_step=True)


def _pick(option: Node) -> dict[str, Any]:
    select = next((above for above in option.ancestors() if above.role == "select"), None)
    return _answer(
        select.action("selectOptionFromDropdown", option.name) if select else option.action("click")
    )


def _scroll(instruction: str, nodes: list[Node]) -> dict[str, Any]:
    page = next((node for node in nodes if node.role.startswith("scrollable")), nodes[0])
    said = set(words(instruction))
    if share := re.search(r"\d+ ?%", instruction):
        return page.action("scrollTo", share[0].replace(" ", ""))
    for word, place in (("halfway", "50%"), ("bottom", "100%"), ("end", "100%"), ("top", "0%")):
        if word in said:
            return page.action("scrollTo", place)
    return page.action("prevChunk" if said & {"up", "previou"} else "nextChunk")


def _nearest(candidates: list[Node], anchors: list[Node]) -> Node:
    """The candidate in the smallest part of the page that also holds an anchor."""
    holding = {above for anchor in anchors for above in (anchor, *anchor.ancestors())}

    def distance(node: Node) -> tuple[int, int]:
        shared = next((above for above in (node, *node.ancestors()) if above in holding), None)
        gap = min(abs(node.position - anchor.position - 1) for anchor in anchors)
        return (node.depth - shared.depth if shared else node.depth + 1), gap

    return min(candidates, key=distance)


def _usual_method(node: Node) -> str:
    return "selectOptionFromDropdown" if node.role == "select" else "fill" if node.role in FIELDS else "click"


def _unquoted(text: str) -> str:
    return text[1:-1] if NAME.fullmatch(text) else text


def _answer(action: dict[str, Any] | None, *, two_step: bool = False) -> dict[str, Any]:
    return {"action": action, "twoStep": two_step}
