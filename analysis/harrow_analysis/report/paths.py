"""A report is passed around, so it names files without the folders that they lie in."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any


def kept_folders(paths: set[PurePosixPath]) -> dict[str, str]:
    """For each file's folder, the end of it that tells files of one name apart; mostly nothing."""
    namesakes = defaultdict(list)
    for path in paths:
        namesakes[path.name].append(path)
    depths: defaultdict[PurePosixPath, int] = defaultdict(int)
    for group in namesakes.values():
        depth = next(n for n in range(1000) if len({path.parts[-1 - n :] for path in group}) == len(group))
        for path in group:
            depths[path.parent] = max(depths[path.parent], depth)
    return {
        f"{folder}/": "".join(f"{part}/" for part in folder.parts[1:][-depth:]) if depth else ""
        for folder, depth in depths.items()
        if folder.name
    }


class PathShortener:
    """Shortens the given absolute paths wherever they stand, and those of files inside them."""

    def __init__(self, paths: Iterable[str]) -> None:
        known = {PurePosixPath(path) for path in set(paths) if path.startswith("/")}
        self.kept = kept_folders({path for path in known if known.isdisjoint(path.parents)})
        folders = "|".join(map(re.escape, sorted(self.kept, key=len, reverse=True)))
        self.pattern = re.compile(rf"(?<![\w./])(?:{folders or '(?!)'})")

    def __call__(self, value: Any) -> Any:
        """Takes text, and lists and dictionaries that hold some."""
        if isinstance(value, dict):
            return {key: self(one) for key, one in value.items()}
        if isinstance(value, list):
            return [self(one) for one in value]
        if isinstance(value, str) and "/" in value:
            return self.pattern.sub(lambda found: self.kept[found[0]], value)
        return value


def paths_in(text: str) -> list[str]:
    """Those of a list of networks, such as `[('f', '/a.onnx')]`; or else the text itself."""
    return re.findall(r"""\(['"][^'"]*['"], ['"](.*?)['"]\)""", text) or [text]
