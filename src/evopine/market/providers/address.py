"""Where a provider's requests go: to the provider, to a mirror, or nowhere."""

import os
from urllib.parse import urlsplit

from evopine.errors import InputError

OFFLINE = "EVOPINE_OFFLINE"

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def is_offline() -> bool:
    """Whether the user has forbidden requests that leave this machine."""
    return os.environ.get(OFFLINE, "").strip().lower() not in ("", "0", "false", "no", "off")


def mirror(provider: str) -> str | None:
    """What ``$EVOPINE_<PROVIDER>_URL`` puts in place of the provider's scheme and host."""
    variable = f"EVOPINE_{provider.upper().replace(' ', '')}_URL"
    url = os.environ.get(variable, "").strip().rstrip("/")
    if not url:
        return None
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise InputError(f"{variable} is not a URL: write it like https://mirror.example, or unset it.")


def is_local(provider: str) -> bool:
    """Whether the provider's requests go to a server on this machine."""
    return urlsplit(mirror(provider) or "").hostname in _THIS_MACHINE


def is_switched_off(provider: str) -> bool:
    return is_offline() and not is_local(provider)


def mirror_url(provider: str, url: str) -> str:
    """``url`` at the provider's mirror, if it has one."""
    base = mirror(provider)
    if base is None or url.startswith(f"{base}/"):
        return url
    return base + urlsplit(url)._replace(scheme="", netloc="").geturl()
