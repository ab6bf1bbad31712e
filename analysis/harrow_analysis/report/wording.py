"""Numbers as the page words them, both in templates and in Python's sentences."""


def thousands(count: int) -> str:
    return f"{count:,}"


def percent(share: float, decimals: int = 0) -> str:
    return f"{share:.{decimals}%}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
