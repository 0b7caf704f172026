"""What a task file may hold."""

from tasks_app.errors import BadInput

MAX_BYTES = 50 * 2**20
MAX_TASKS = 200_000
MAX_VALUES = 2_000_000
MAX_DEPTH = 32


class Allowance:
    """Counts what a file expands to, since aliases and shared strings make a small file stand for a lot."""

    def __init__(self) -> None:
        self.values = 0
        self.characters = 0

    def spend(self, values: int, characters: int = 0) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES:
            raise BadInput(f"it expands to more than the limit of {MAX_VALUES:,} values.")
        if self.characters > MAX_BYTES:
            raise BadInput(f"it expands to more than the limit of {MAX_BYTES // 2**20} MB of text.")


def check_depth(depth: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise BadInput(f"line {line}: nested deeper than the limit of {MAX_DEPTH} levels.")
