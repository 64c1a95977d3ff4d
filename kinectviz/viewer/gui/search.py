"""The panel's search. Widgets report their words while they are drawn, so nothing needs to be listed for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Search:
    """A search for the widgets whose label, help or flag holds every word of a query."""

    def __init__(self, query: str) -> None:
        self.has_found = False
        """Whether any text that was offered has matched."""
        self._words = _plain(query).split()

    def matches(self, *texts: str) -> bool:
        """Returns whether the texts together hold every word of the query, and notes a match in `has_found`."""
        text = _plain(" ".join(texts))
        is_match = all(word in text for word in self._words)
        self.has_found |= is_match
        return is_match


_running: ContextVar[Search | None] = ContextVar("search", default=None)


@contextmanager
def searching(search: Search | None) -> Iterator[None]:
    """Offers the words of every widget that is drawn inside the `with` block to `search`."""
    token = _running.set(search)
    try:
        yield
    finally:
        _running.reset(token)


def is_found(*texts: str) -> bool:
    """Returns whether a search is running and a widget with these words matches it."""
    search = _running.get()
    return search is not None and search.matches(*texts)


def is_left_out(*texts: str) -> bool:
    """Returns whether a search is running and a widget with these words does not match it."""
    return _running.get() is not None and not is_found(*texts)


def _plain(text: str) -> str:
    """Returns text in lower case, with spaces for the hyphens and underscores of flags and keys."""
    return text.casefold().replace("-", " ").replace("_", " ")
