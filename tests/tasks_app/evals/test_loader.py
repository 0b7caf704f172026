import re
from collections import Counter

import pytest

from tasks_app.errors import BadInput
from tasks_app.evals import bundled
from tasks_app.evals.loader import read_eval_file
from tasks_app.evals.registered import eval_path, register_eval, register_verifier, verifier_function

SOURCE = '''\
from tasks_app.evals import Case, Eval


class Title(Eval):
    """Read the title."""

    categories = ["mine"]
    url = "http://localhost:3000/start"
    cases = [Case("https://example.com/a", "A"), Case({"tags": {"y", "x"}}, ("B",), name="second")]

    async def task(self, stagehand, page, input):
        return await page.title()
'''


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "title.py"
    path.write_text(SOURCE)
    return path


def test_each_case_is_a_task(file):
    first, second = read_eval_file(file)
    assert (first.name, second.name) == ("title/1", "title/second")
    assert (first.prompt, first.categories) == ("Read the title.\n\nInput: https://example.com/a", ("mine",))
    assert (second.info["input"], second.verifier["expected"]) == ({"tags": ["x", "y"]}, ["B"])
    assert first.info["hosts"] == ["example.com", "localhost:3000"]


def test_a_change_to_the_source_is_a_new_version_and_a_move_is_not(file, tmp_path):
    before = read_eval_file(file)[0].digest()
    moved = file.rename(tmp_path / "moved.py")
    assert read_eval_file(moved)[0].digest() == before
    moved.write_text(SOURCE.replace("page.title()", "page.content()"))
    assert read_eval_file(moved)[0].digest() != before


def test_a_byte_order_mark_and_crlf_change_nothing(file):
    clean = read_eval_file(file)
    file.write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_eval_file(file) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Title(Eval):", "class Title(Eval)", "title.py, line 4: SyntaxError"),
        ("\n\n\nclass", "\nimport not_there\n\nclass", "title.py, line 2: ModuleNotFoundError"),
        ("\n\n\nclass", "\n\nraise SystemExit(3)\nclass", "title.py, line 3: SystemExit"),
        ("(Eval)", "", "defines no eval"),
        (
            "    async def",
            "    def setup(self, page): ...\n    async def",
            "write `async def setup(self, page)`",
        ),
        ("self, ", "", "write `async def task("),
        ("def task", "def run", "it needs `async def task"),
        ('["mine"]', '"mine"', "categories: Input should be a valid list"),
        ("categories =", "timeout = 0\n    categories =", "timeout: Input should be greater than 0"),
        ("categories =", "retry = 2\n    categories =", "did you mean retries?"),
        ("http://localhost", "file://localhost", "url: must start with http"),
        ('"second"', '"1"', "two tasks named title/1"),
        ('"second"', '"a/b"', "'a/b' is not a name"),
        ('"A")', "object())", "Unable to serialize"),
        ('"A")', '"A", solution="click it")', "solution"),
    ],
)
def test_a_faulty_file_gets_one_message_that_names_the_cause(file, old, new, message):
    file.write_text(SOURCE.replace(old, new))
    with pytest.raises(BadInput, match=re.escape(message)):
        read_eval_file(file)


def test_what_a_file_prints_stays_off_stdout(file, capsys):
    file.write_text(f"print('hello')\n{SOURCE}")
    read_eval_file(file)
    assert capsys.readouterr() == ("", "hello\n")


def test_only_the_source_that_was_registered_may_run(file, db):
    register_eval(file)
    assert eval_path(SOURCE) == file
    with pytest.raises(BadInput, match="neither bundled nor registered"):
        eval_path(SOURCE + "# changed")


def test_a_verifier_function_is_found_by_its_registered_name_alone(tmp_path, db):
    file = tmp_path / "checks.py"
    file.write_text("def verify(cart):\n    return cart['item_count'] == 2, {}, {}\n")
    for name in (f"{file}:verify", "checks.verify", "os:system"):
        with pytest.raises(BadInput, match="No verifier function is registered"):
            verifier_function(name)
    with pytest.raises(BadInput, match="no function named 'other'"):
        register_verifier(f"{file}:other")

    assert register_verifier(f"{file}:verify") == "checks.verify"
    assert verifier_function("checks.verify")({"item_count": 2})[0] is True
    file.write_text(file.read_text().replace("2", "3"))
    assert verifier_function("checks.verify")({"item_count": 2})[0] is False


def test_the_bundled_suite_covers_every_method_and_kind_of_page():
    tasks = bundled.tasks()
    counts = Counter(category for task in tasks for category in task.categories)
    assert [counts[name] for name in ("act", "extract", "observe", "combination")] == [20, 12, 12, 12]
    assert counts.keys() >= {
        "dropdowns",
        "forms",
        "files",
        "frames",
        "shadow-roots",
        "tabs",
        "scrolling",
        "tables",
        "listings",
    }
    assert all(task.solution for task in tasks)
