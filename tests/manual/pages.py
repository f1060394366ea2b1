"""The README and the docs as text: their fenced blocks, command lines, links and anchors."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")),
]

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# After a prompt, variables, a crontab's schedule or another command.
_COMMAND = re.compile(r"(^ *|\$ |=\S+ |\* |&& |; |\| )evopine |^ *cd |^\$ python -c ")


def blocks(page):
    """The language and the text of each fenced block."""
    return _FENCED.findall((ROOT / page).read_text(encoding="utf-8"))


def prose(page):
    return _FENCED.sub("", (ROOT / page).read_text(encoding="utf-8"))


def command_lines(block):
    """The block's evopine commands, and its ``cd`` and ``python -c`` lines, without comments."""
    lines = (re.sub(r"(^|\s)#.*", "", line) for line in block.replace("\\\n", " ").splitlines())
    parts = (part for line in lines for part in line.split("&&"))
    return [" ".join(part.split()) for part in parts if _COMMAND.search(part)]


def split(line):
    """The program that a line runs, and its arguments."""
    words = shlex.split(line)
    place = next(at for at, word in enumerate(words) if word in ("evopine", "python", "cd"))
    return words[place], words[place + 1 :]


def shown_output(block):
    """For each command after a ``$`` prompt, the lines that the block shows it printing."""
    parts = re.findall(r"^(\$ .*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
    return {line: output.splitlines() for line, output in parts}


def relative_links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def anchors(page):
    """The page's headings as GitHub names them."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
