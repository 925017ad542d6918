"""When two names that people typed are the same."""

import re
import unicodedata
from difflib import SequenceMatcher

_SHORTEST_TYPO = 5

CONTROLS = ("normal", "healthy", "control", "no", "0")
"""What people call the diagnosis of a healthy eye."""


def spelling(name: str) -> str:
    """In lower case, with accents and spaces written one way. macOS stores accents apart from letters."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def squashed(name: str) -> str:
    """Without accents, spaces and separators."""
    return "".join(_words(name))


def spelt_alike(first: str, second: str) -> bool:
    """Whether two names differ only in punctuation, accents, or a slip of one letter in a long word."""
    if squashed(first) == squashed(second):
        return True
    words = _words(first)
    others = _words(second)
    return len(words) == len(others) and all(map(_one_slip_apart, words, others))


def _words(name: str) -> list[str]:
    letters = (c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+|[+<>]", "".join(letters))


def _one_slip_apart(word: str, other: str) -> bool:
    if not (word + other).isalpha() or min(len(word), len(other)) < _SHORTEST_TYPO:
        return word == other
    shared = sum(block.size for block in SequenceMatcher(None, word, other).get_matching_blocks())
    return shared >= max(len(word), len(other)) - 1
