"""Defines a finding of `kinectviz doctor`, and how it is printed."""

import re
import textwrap
from dataclasses import dataclass
from enum import StrEnum

_INDENT = " " * 10
_WIDTH = 100


def wrapped(text: str, head: str) -> str:
    """Returns `head` followed by the text, wrapped to a terminal's usual width and indented to line up after
    `head`. Anything in backticks stays on one line, so that a command can be copied.
    """
    held = re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), text)
    wrapper = textwrap.TextWrapper(_WIDTH, head, " " * len(head), break_on_hyphens=False, break_long_words=False)
    return wrapper.fill(held).replace("\0", " ")


class Verdict(StrEnum):
    """The outcome of one check: all is well, there is something to know, or the check has failed."""

    OK = "ok"
    NOTE = "note"
    FAILED = "FAILED"


@dataclass(frozen=True)
class Finding:
    """The result of one check by the diagnostic command `kinectviz doctor`. It prints as one line with the verdict,
    followed by a list of likely causes and their remedies.
    """

    verdict: Verdict
    subject: str
    detail: str
    advice: tuple[str, ...] = ()
    """Likely causes with their remedies, the likeliest first."""

    def __str__(self) -> str:
        causes = (wrapped(each, f"{_INDENT}- ") for each in self.advice)
        return "\n".join([f"{self.verdict:8}{self.subject}: {self.detail}", *causes])
