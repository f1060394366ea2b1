"""The ways in which a date or a time is written."""

import re

import polars as pl

STAMP = re.compile(
    r"""(?: (?P<iso>\d{4}(?P<iso_mark>[-/.])\d\d?(?P=iso_mark)\d\d?)
          | (?P<compact>(?:18|19|20)\d\d[01]\d[0-3]\d)
          | (?: (?P<pair>\d\d?(?P<pair_mark>[-/.])\d\d?(?P=pair_mark))
              | (?P<day_month>\d\d?(?P<name_mark>[-/ ]?)[a-z]{3,9}(?P=name_mark))
              | (?P<month_day>[a-z]{3,9}\ \d\d?(?P<comma>,?)\ ) )
            (?P<year>\d{4}|\d\d) )
        (?: (?P<gap>T|,?\ +) (?:\d\d|\d(?=:)) (?P<colon>:?) \d\d (?P<seconds>(?P=colon)\d\d)?
            (?P<fraction>\.\d+)? (?P<half>\ ?[AP]M)? )?
        (?P<zone>\ ?(?:Z|UTC|GMT)?(?P<offset>[-+]\d\d?(?::?\d\d)?)?)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_UNIX_STAMP = re.compile(r"[1-9]\d{8,18}(\.\d*)?|\d\.\d+e\+?(09|9|1\d)", re.IGNORECASE | re.ASCII)
DIGITS_WITH_CLOCK = (
    r"^((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))([0-2]\d(?:[0-5]\d){1,2})$"
)

# In Dutch, French, German, Italian, Polish, Portuguese, Spanish and Turkish.
_MONTHS = {
    "jan": "jan|ene|gen|sty|oca",
    "feb": "f[eé][bv]|lut|şub",
    "mar": "m[aä]r|maa|mrt|mrz",
    "apr": "a[bpv]r|kwi|nis",
    "may": "ma[gijy]|mei",
    "jun": "jun|juin|giu|cze|haz",
    "jul": "jul|juil|lug|lip|tem",
    "aug": "aug|a[gğ][ou]|ao[uû]|sie",
    "sep": "se[pt]|wrz|eyl",
    "oct": "o[ckut]t|pa[zź]|eki",
    "nov": "nov|lis|kas",
    "dec": "d[eéi][cz]|gru|ara",
}
_ENGLISH_MONTH = re.compile(
    r"(?<![a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z])",
    re.IGNORECASE,
)
# Each turns what ``STAMP`` cannot read into what it can.
_RESPELLINGS = (
    (DIGITS_WITH_CLOCK, r"\1 \2"),
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
    # CryptoDataDownload's "2020-03-13 08-PM".
    (r" (\d\d)-([AP]M)$", r" \1:00 \2"),
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3"),
    (r"^(\d{1,4}[-./]) ?(\d\d?[-./]) ?(\d{1,4})\.?", r"\1\2\3"),
    *(
        (rf"^(\d\d?)\.?[-/ ]?(?:de )?(?:{names})[^\W\d]*\.?[-/ ]?(?:de )?(\d)", rf"\1 {month} \2")
        for month, names in _MONTHS.items()
    ),
)


def looks_like_time(cell: str) -> bool:
    """Whether a cell has the shape of a date, a time of some day or a Unix stamp."""
    cell = cell.strip()
    if STAMP.fullmatch(cell) or _UNIX_STAMP.fullmatch(cell):
        return True
    if len(cell) > 60 or not re.search(r"\d\D+\d+\D|\d\D\D+\d", cell):
        return False
    for spelt, plain in _RESPELLINGS:
        cell = re.sub(spelt, plain, cell, flags=re.IGNORECASE)
    return bool(STAMP.fullmatch(cell))


def is_plain(cell: str) -> bool:
    """Whether ``STAMP`` reads a cell, with any month's name in English."""
    stamp = STAMP.fullmatch(cell)
    return stamp is not None and (not stamp["day_month"] or bool(_ENGLISH_MONTH.search(cell)))


def respelt(cells: pl.Series) -> pl.Series:
    """``cells``, with those that are spelt like the first in a form that ``STAMP`` may read."""
    cells = cells.str.strip_chars()
    for spelt, plain in _RESPELLINGS:
        if re.search(spelt, cells[0][:60], re.IGNORECASE):
            cells = cells.str.replace(f"(?i){spelt}", re.sub(r"\\(\d)", r"${\1}", plain))
    return cells


def date_pattern(stamp: re.Match[str], day_first: bool) -> str:
    """The strptime pattern of a matched cell's date."""
    year = "%Y" if len(stamp["year"] or "") == 4 else "%y"
    if stamp["iso"]:
        return stamp["iso_mark"].join(["%Y", "%m", "%d"])
    if stamp["compact"]:
        return "%Y%m%d"
    if stamp["pair"]:
        return stamp["pair_mark"].join(["%d", "%m", year] if day_first else ["%m", "%d", year])
    if stamp["day_month"]:
        return stamp["name_mark"].join(["%d", "%B", year])
    return f"%B %d{stamp['comma']} {year}"


def clock_pattern(stamp: re.Match[str]) -> str:
    """The pattern of what follows the date, with the zone as literal text."""
    if not stamp["gap"]:
        return stamp["zone"]
    parts = ["%I" if stamp["half"] else "%H", "%M", *["%S"] * bool(stamp["seconds"])]
    clock = stamp["colon"].join(parts) + ("%.f" if stamp["fraction"] else "")
    half = f"{stamp['half'][:-2]}%p" if stamp["half"] else ""
    return stamp["gap"] + clock + half + stamp["zone"]
