"""Two texts side by side, with what differs marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from os.path import commonprefix

# So many characters are kept at each end of a long stretch that has not changed.
CONTEXT = 120
SIGNS = {" ": "␣", "\t": "⇥", "\n": "↵"}


@dataclass(frozen=True)
class Piece:
    # Empty where only the other text has something.
    text: str
    is_changed: bool


@dataclass(frozen=True)
class Marked:
    original: list[Piece]
    counterexample: list[Piece]


def stretches[T: Sequence[str]](before: T, after: T) -> list[tuple[Sequence[str], Sequence[str]]]:
    """Pairs that are equal and pairs that are not. difflib alone may take a repeat for a common end."""
    start = len(commonprefix([list(before), list(after)]))
    end = len(commonprefix([list(before[start:])[::-1], list(after[start:])[::-1]]))
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    codes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    middle = [(old[a:b], new[c:d]) for _, a, b, c, d in codes]
    pairs = [(before[:start],) * 2, *middle, (before[len(before) - end :],) * 2]
    return [pair for pair in pairs if any(pair)]


def visible(text: str) -> str:
    return "".join(SIGNS.get(one, one if one.isprintable() else f"⟨U+{ord(one):04X}⟩") for one in text)


def marked(pairs: list[tuple[str, str]]) -> Marked:
    def piece(own: str, other: str) -> Piece:
        is_long = own == other and len(own) > 3 * CONTEXT
        return Piece(f"{own[:CONTEXT]} […] {own[-CONTEXT:]}" if is_long else own, own != other)

    return Marked([piece(old, new) for old, new in pairs], [piece(new, old) for old, new in pairs])


def changed_characters(before: str, after: str) -> Marked:
    """Changed spaces, and other characters that leave no trace, get a sign."""
    pairs = [("".join(old), "".join(new)) for old, new in stretches(before, after)]
    return marked([(old, new) if old == new else (visible(old), visible(new)) for old, new in pairs])


def changed_words(before: str, after: str) -> tuple[Marked, int]:
    """Also how many have changed."""
    pairs = stretches(before.split(), after.split())
    count = sum(max(len(old), len(new)) for old, new in pairs if old != new)
    return marked([(" ".join(old), " ".join(new)) for old, new in pairs]), count
