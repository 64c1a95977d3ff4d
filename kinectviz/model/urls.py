"""Recognizes URLs, and hides their passwords wherever one is shown or stored."""

import re

HIDDEN = "..."

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_START = re.compile(
    r"""(?ix) ^\W{0,3} [\w+.-]* ://
    | (?<![a-z0-9]) (?:rtsp|rtmp|http|srt|udp|tcp|zenoh) s? (?: [:;][/\\]+ | // )"""
)
"""Matches a URL up to where its login begins.

The second form is mistyped, or has been through a `Path`, which drops a slash.
"""
_SECRET_WORD = r"(?:pass\w{0,9}|pwd|secret|token|key|auth)="
_LOGIN_WITHOUT_AT = re.compile(r"(?s)^([^/?#:\[]*:)(?!\d{0,5}(?:[/?#]|\Z)|PORT\b|\.\.\.).*")
"""Matches an address in which what follows the first colon is no port.

That text may be a password whose @ was left out, mistyped or escaped.
"""
_BARE_LOGIN = re.compile(r"(?<![^/\\])[^/\\:]*:(?![/\\])")
_BARE_QUERY = re.compile(r"(?is)(\?(?=[\w.-]{1,64}=)|(?:pass(?:word|wd)?|pwd)=|&(?:token|key)=).*")
_WORD = re.compile(r"""(['"])\w+:/[^'"\n]*\1(?=[\s.,:;)]|$)|\S+""")


def is_url(text: str) -> bool:
    """Returns whether the text begins with a scheme. A drive letter does not count as one."""
    return _SCHEME.match(text) is not None


def without_secrets(text: str) -> str:
    """Returns a URL without its login, query and stream key. Text that is nothing like a URL is returned as it is.

    Cameras take passwords before the host, in the query and even in the path. People leave a password's `/`, `?`
    and `@` unescaped, and mistype the scheme or leave it out, so no standard parser can tell where it ends.
    """
    if (start := _START.search(text)) is None:
        return _without_bare_secrets(text)
    scheme = _without_bare_secrets(text[: start.start()]) + start[0]
    login, at, address = text[start.end() :].rpartition("@")
    if re.search("[?=]", login) and re.search("[/?]", login.partition("@")[0]):
        return scheme + HIDDEN  # that @ may end a password or lie within one, so no part is safe to show
    if not at:
        address = _LOGIN_WITHOUT_AT.sub(rf"\1{HIDDEN}", address)
    # The query of these holds options for FFmpeg, and is sent to nobody.
    query = "" if re.search("(?i)udp|tcp", start[0]) else r"\?|"
    address = re.sub(rf"(?is)({query}{_SECRET_WORD}).*", rf"\1{HIDDEN}", address)
    if "rtmp" in start[0].lower():
        address = re.sub(r"(?s)^([^/]*/[^/]*/).+", rf"\1{HIDDEN}", address)  # after HOST/APP/ comes the stream key
    return f"{scheme}{HIDDEN}@{address}" if at else scheme + address


def has_secrets(text: str) -> bool:
    """Returns whether the text is a URL with a login, a query or a stream key."""
    return _START.search(text) is not None and without_secrets(text) != text


def origin(url: str) -> str:
    """Returns only a URL's scheme, host and port. The path is dropped since it may hold a secret stream key."""
    scheme, separator, rest = without_secrets(url).partition("://")
    return scheme + separator + re.split("[/?#]", rest.rpartition("@")[2], maxsplit=1)[0]


def scrubbed(message: str) -> str:
    """Returns a message with the secrets of every URL in it hidden."""
    return _WORD.sub(_scrubbed_word, message) if re.search(r"[@?=]|(?i:rtmp)|[:;/][/\\]", message) else message


def _scrubbed_word(found: re.Match[str]) -> str:
    """Returns one word of a message with its secrets hidden, and with the punctuation around it kept."""
    word = found[0]
    opened = word.lstrip("'\"`(")
    core = opened.rstrip("'\"`).,:;?")
    if (shown := without_secrets(core)) == core:
        return word
    closing = opened[len(core) :]
    return word.removesuffix(opened) + shown + (closing.lstrip(".") if shown.endswith(HIDDEN) else closing)


def _without_bare_secrets(text: str) -> str:
    """Hides the secrets in what may be a URL without its scheme, as `admin:PASSWORD@camera/live` is."""
    before, _, address = text.rpartition("@")
    if query := _BARE_QUERY.search(before):
        before, _, address = (text := text[: query.end(1)] + HIDDEN).rpartition("@")
    if login := _BARE_LOGIN.search(before):
        text = f"{before[: login.start()]}{HIDDEN}@{address}"
    return _BARE_QUERY.sub(rf"\1{HIDDEN}", text)
