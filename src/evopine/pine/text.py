"""Text and numbers as Pine source. Whatever a user typed stays text."""

import re

import numpy as np


def pine_string(text: str) -> str:
    """``text`` as a Pine string literal. A line break or control character becomes a space."""
    return '"' + _one_line(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def pine_comment(text: str) -> str:
    """``text`` as a one-line comment that cannot act as an annotation such as ``//@version``."""
    return "// " + _one_line(text).replace("@", "(at)")


def pine_word(text: str) -> str:
    """The ASCII letters and digits of ``text``, as the tail of an identifier. It may be empty."""
    return "_".join(re.findall(r"[A-Za-z0-9]+", text))[:40]


def pine_float(number: float) -> str:
    """The shortest float literal that reads back as ``number``."""
    return np.format_float_positional(number, trim="0")


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
