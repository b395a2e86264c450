"""A market's symbol, from the name that its file was downloaded under."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

_INTERVAL = r"(?:\d{1,2}(?:s|m|h|d|w|mo)|d|day|daily|hour|hourly|minute)"
_COPY = re.compile(r"(?: ?\(\d+\)|(?: -)? copy(?: \d+)?)+$", re.IGNORECASE)
_STOOQ = re.compile(r"(?P<symbol>[a-z0-9^.-]+)(?:_(?P<exchange>[a-z]{1,2}))?_[dwmqy]")
_VENDORS = [
    re.compile(rf"(?P<symbol>[A-Z0-9_]+)-{_INTERVAL}(?:-\d{{4}}-\d\d(?:-\d\d)?)?"),  # Binance
    re.compile(
        rf"[A-Z][a-z]+_(?P<symbol>[A-Z0-9]+)(?:_\d{{4}})?_{_INTERVAL}"
    ),  # CryptoDataDownload
    re.compile(r"(?P<symbol>.+?)(?: Stock Price History| Historical Data)"),
]
_DATED = re.compile(r"(?P<symbol>.+?)(?:[-_ ](?:19|20)\d\d(?:[-_]?(?:\d\d|[QH]\d)){0,2}){1,2}")


def symbol_from_name(path: PurePosixPath, years: Collection[int]) -> str:
    """`years` are those that the file covers: `AAPL-2016` is AAPL only if it holds 2016."""
    stem = path.stem if len(path.suffix) >= len(".csv") else path.name  # BRK.A has no suffix.
    name = _COPY.sub("", stem).strip() or stem
    if stooq := _STOOQ.fullmatch(name):
        return ".".join(filter(None, stooq.groups())).upper()
    for vendor in _VENDORS:
        if match := vendor.fullmatch(name):
            return match["symbol"]
    if dated := _DATED.fullmatch(name):
        start = dated.end("symbol") + 1
        if int(name[start : start + 4]) in years:
            return dated["symbol"]
    return name
