"""Manners towards one provider: its rate limit, which failures to retry, and when to give up."""

import math
import re
import time
from collections.abc import Callable, Mapping
from email.utils import mktime_tz, parsedate_tz
from threading import Event
from typing import Any, TypeVar

import requests

from evopine import progress
from evopine.errors import RefusedError
from evopine.market.providers.address import (
    OFFLINE,
    is_local,
    is_offline,
    is_switched_off,
    mirror_url,
)
from evopine.market.providers.limits import SETTLING_SECONDS, limits_of

Answer = TypeVar("Answer")

TIMEOUT_SECONDS = 30
ATTEMPTS = 5
LONGEST_WAIT_SECONDS = 300
_ANNOUNCED_WAIT_SECONDS = 10
_SHORT_WAIT_SECONDS = 60
# Requests sent exactly at the limit arrive bunched, and so above it.
PACE_MARGIN = 1.2
# By provider, since one command may open several links to it in a row.
_last_request: dict[str, float] = {}


class ProviderError(RefusedError):
    """A provider did not deliver."""


class Unavailable(ProviderError):
    """One request kept failing, while others may succeed."""


class BadRequest(ProviderError):
    """A provider refused what was asked for, such as a range, and ``said`` this."""

    def __init__(self, provider: str, said: str) -> None:
        super().__init__(
            f"{provider} refused the request ({said}): check the name, or import a file."
        )
        self.said = said


class Transient(Exception):
    """A failure that may pass. ``general`` if it would meet any request, and not just this one."""

    def __init__(self, what: str, *, general: bool = False, wait_seconds: float = 0) -> None:
        super().__init__(what)
        self.general, self.wait_seconds = general, wait_seconds


class Clock:
    """The time, and waits that end early when a download is stopped."""

    def now(self) -> float:
        return time.time()

    def wait(self, seconds: float, stop: Event) -> None:
        stop.wait(seconds)


clock = Clock()


class Link:
    """All requests to one provider pass through one link, one at a time."""

    def __init__(self, name: str, stop: Event) -> None:
        self.name, self.limits = name, limits_of(name)
        self._stop = stop
        self._fast_by_seconds = 0.0
        self._attempts = ATTEMPTS
        self._given_up: ProviderError | None = None

    def now(self) -> float:
        """Our time or the provider's, whichever is earlier: a fast clock must not close a bar."""
        return clock.now() - self._fast_by_seconds

    def wait(self, seconds: float) -> None:
        if seconds > 0:
            clock.wait(seconds, self._stop)
        if self._stop.is_set():
            raise ProviderError("The download was stopped: run the command again to resume it.")

    def wait_past_close(self, bar_seconds: int, due: int | None) -> int:
        """Wait until the newest bar by our clock has been closed for a while by theirs, too.

        With ``due``, that is the newest bar at that moment. Its close is returned.
        """
        closed = int(min(clock.now(), due or math.inf)) // bar_seconds * bar_seconds
        # A longer wait means that our clock is wrong.
        if (seconds := closed + SETTLING_SECONDS + 1 - self.now()) <= _SHORT_WAIT_SECONDS:
            self.wait(seconds)
        return closed

    def pace(self) -> None:
        """Wait until the rate limit allows the next request."""
        gap = self.limits.gap_seconds * PACE_MARGIN
        self.wait(min(gap, _last_request.get(self.name, -math.inf) + gap - clock.now()))
        _last_request[self.name] = clock.now()

    def too_fast(self, how: str = "", wait_seconds: float = 0) -> Transient:
        wait_seconds = wait_seconds or self.limits.blocked_seconds
        return Transient(f"is limiting requests{how}", general=True, wait_seconds=wait_seconds)

    def call(self, request: Callable[[], Answer]) -> Answer:
        """The answer to ``request``, which is repeated after a growing wait if it is transient."""
        if self._given_up:
            raise self._given_up
        attempt = 1
        while True:
            try:
                answer = request()
            except Transient as failure:
                self._back_off(failure, attempt)
                attempt += 1
            else:
                self._attempts = ATTEMPTS
                return answer

    def check(self, status: int, headers: Mapping[str, str], body: str) -> None:
        """Raise what an HTTP answer calls for, unless it is a success or a redirection."""
        if (theirs := _http_date(headers.get("Date", ""))) is not None:
            # The header is cut to whole seconds.
            self._fast_by_seconds = max(0.0, clock.now() - theirs - 1)
        if status < 400:
            return
        code = f"HTTP {status}"
        said = code if body.lstrip().startswith("<") else f"{code} {excerpt(body)}".rstrip()
        wait = self._retry_after(headers.get("Retry-After", ""))
        if status == 429:
            raise self.too_fast(f" ({code})", wait)
        if status == 408 or status >= 500:
            raise Transient(f"failed ({code})", wait_seconds=wait)
        if status == 451 or (status == 403 and re.search(r"(?i)\b(country|region)\b", body)):
            raise self._give_up(
                f"does not serve your region ({code}): use another exchange, or import a file"
            )
        if status == 418 or (status == 403 and "too frequent" in body.lower()):
            raise self._give_up(f"has banned your address for a while ({code}): try again later")
        if status == 401 or (status == 403 and self.limits.sells_data):
            raise ProviderError(
                f"{self.name} does not offer this without a key ({said}): import a file."
            )
        if status == 403:
            raise self._give_up(
                f"blocks your address ({said}), for its region or for too many requests: try again "
                "later, or import a file"
            )
        raise BadRequest(self.name, said)

    def _back_off(self, failure: Transient, attempt: int) -> None:
        seconds = max(failure.wait_seconds, 2.0 ** (attempt - 1))
        if seconds > LONGEST_WAIT_SECONDS:
            raise self._give_up(f"{failure}: try again in {seconds / 60:,.0f} minutes")
        if attempt >= self._attempts:
            if failure.general:
                raise self._give_up(f"{failure}: try again later")
            # The fault may lie with one series, so the others still get a try, but only one.
            self._attempts = 1
            raise Unavailable(f"{self.name} {failure}: try again later.")
        if seconds >= _ANNOUNCED_WAIT_SECONDS:
            progress.note(f"{self.name} {failure}; waiting {seconds:.0f} s.")
        self.wait(seconds)

    def _give_up(self, why: str) -> ProviderError:
        self._given_up = ProviderError(f"{self.name} {why}.")
        return self._given_up

    def _retry_after(self, header: str) -> float:
        if header.strip().isdecimal():
            return float(header)
        moment = _http_date(header)
        return 0 if moment is None else moment - self.now()


class Session(requests.Session):
    """Every request, ccxt's too, is sent through here: to its mirror if any, and then checked."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self.trust_env = not is_local(link.name)
        if is_offline():
            self.max_redirects = 0

    def request(self, method: str, url: Any, *others: Any, **options: Any) -> requests.Response:
        link = self._link
        if is_switched_off(link.name):
            raise ProviderError(f"{link.name} is switched off by {OFFLINE}: unset it to fetch.")
        link.pace()
        answer = super().request(method, mirror_url(link.name, url), *others, **options)
        # ccxt's errors do not tell a blocked region from an outage, nor carry Retry-After.
        link.check(answer.status_code, answer.headers, "" if answer.ok else answer.text)
        return answer


def unreachable() -> Transient:
    return Transient("could not be reached, or dropped the connection", general=True)


def not_data() -> Transient:
    return Transient("sent something other than data, such as an error page")


def excerpt(text: str) -> str:
    """The start of a provider's own words, fit for one line of a terminal."""
    return "".join(filter(str.isprintable, " ".join(text[:1000].split())))[:160]


def _http_date(header: str) -> float | None:
    parts = parsedate_tz(header)
    return None if parts is None else mktime_tz(parts)
