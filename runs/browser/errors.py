class StepError(Exception):
    """One step did not work, and the browser is fine. A model is told why, and may go on."""


class UnusableAnswer(StepError):
    """The grounder replied, but not with what it was asked for."""


def first_line(error: BaseException) -> str:
    """Playwright puts the name of the call before its message, and a log after it."""
    line = (str(error).strip() or type(error).__name__).splitlines()[0]
    call, _, rest = line.partition(": ")
    return rest if rest and "." in call and " " not in call else line
