import contextlib
import gzip
import io
import zipfile
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tournaments.errors import InputError
from tournaments.indicators import measure
from tournaments.reading.entrants import read_entrants
from tournaments.reading.hints import Hints
from tournaments.reading.sources import Source

AAPL = {"AAPL": [("2024-01-12", 999.5), ("2024-01-13", 1250.25)]}
CLEAN = "Date,Close\n2024-01-12,999.5\n2024-01-13,1250.25\n"


def read(entrants, **hints):
    markets = read_entrants(entrants, Hints(**hints), only_prices=True).markets
    histories = {symbol: [] for symbol in markets.symbols}
    for symbol, moment, price in markets.prices.rows():
        histories[symbol].append((str(moment).removesuffix(" 00:00:00"), price))
    return histories


def zipped(**files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{name}.csv", content)
    return packed.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        (
            "Date,Open,High,Low,Close,Adj Close,Volume\n2024-01-11,null,null,null,null,null,null\n"
            "2024-01-12,1,1,1,1,999.5,5\n2024-01-13,1,1,1,1,1250.25,5"
        ),
        "Price,Close,High\nTicker,AAPL,AAPL\nDate,,\n2024-01-12,999.5,1\n2024-01-13,1250.25,1",
        "Ticker,AAPL,AAPL\nPrice,High,Close\nDate,,\n2024-01-12,1,999.5\n2024-01-13,1,1250.25",
        (
            "<TICKER>,<PER>,<DATE>,<TIME>,<CLOSE>\nAAPL,D,20240112,000000,999.5\n"
            "AAPL,D,20240113,000000,1250.25"
        ),
        "Data,Otwarcie,Zamkniecie\n2024-01-12,1,999.5\n2024-01-13,1,1250.25",
        (
            "https://www.CryptoDataDownload.com\nunix,symbol,close\n1705104000000,AAPL,1250.25\n"
            "1705017600,AAPL,999.5"
        ),
        "1705017600000,1,1,1,999.5,1,1,1,1,1,1,0\n1705104000000000,1,1,1,1250.25,1,1,1,1,1,1,0",
        'Date,Close/Last\n01/13/2024,"$1,250.25"\n01/12/2024,$999.50',
        "My prices\n\nDATE;CLOSE\r\n12.01.2024;999,5\r\n;\r\n13.01.2024;1.250,25\r\nSource: me",
        "date\tclose\r12 Jan 2024\t999.5\rJanuary 13th, 2024\t1 250.25\r",
        "Date, Close,\n2024-01-12 00:00:00+09:00, 999.5,\n2024-01-13 00:00:00+09:00, 1250.25,",
        "Date,Close\n45303,999.5\nDate,Close\n45304,1250.25\n45304,1250.25",
        "Date,Day,AAPL\n2024-01-12,Friday,999.5\n2024-01-13,Saturday,1250.25",
        ",AAPL\n2024-01-13,1250.25\n2024-01-12,999.5\n2024-01-11,N/A",
        '{"date": "2024-01-12", "close": 999.5}\n\n{"date": "2024-01-13", "close": 1250.25}',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(write, text):
    assert read(write("AAPL.csv", text)) == AAPL


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_does_not_matter(write, encoding):
    text = "Date,Nestlé\n2024-01-12,€999.5\n2024-01-13,€1250.25"

    assert read(write("wide.csv", text.encode(encoding))) == {"Nestlé": AAPL["AAPL"]}


@given(
    st.lists(st.sampled_from(["€10", "1\xa0200", "Zoë", "£5", "½", "“x”", "±3", "A"]), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_short_file_s_symbols_are_never_garbled(cells, encoding):
    text = "\n".join(cells)

    assert Source("f.csv", text.encode(encoding)).text() == text


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("BRK-A.csv", "BRK-A"),
        ("0700.HK (2).csv", "0700.HK"),
        ("aapl_us_d.csv", "AAPL.US"),
        ("eurusd_d.csv", "EURUSD"),
        ("BTCUSDT-1h-2024-01.csv", "BTCUSDT"),
        ("Binance_ETHUSDT_d.csv", "ETHUSDT"),
        ("BTC-USD_2024.csv", "BTC-USD"),
        ("FUND_2050.csv", "FUND_2050"),
        ("BP..csv", "BP."),
        ("BRK.A", "BRK.A"),
    ],
)
def test_the_symbol_comes_from_the_name_of_the_file(write, name, symbol):
    assert list(read(write(name, CLEAN))) == [symbol]


def test_long_and_wide_tables_hold_many_markets(write):
    long = write("l.csv", "ticker,date,close", "LOW,2024-01-12,2", "NA,2024-01-12,3")
    wide = write("w.csv", "Date,LOW,NA,", "2024-01-12,2,3,", "2024-01-11,N/A,,")

    assert read(long) == read(wide) == {"LOW": [("2024-01-12", 2)], "NA": [("2024-01-12", 3)]}


def test_intraday_bars_are_put_in_utc(write):
    path = write("X.csv", "Datetime,Close", "2024-01-12 09:30-05:00,1", "2024-01-12 11-PM,2")

    assert read(path) == {"X": [("2024-01-12 14:30:00", 1), ("2024-01-12 23:00:00", 2)]}


def test_a_folder_s_files_and_archives_of_one_symbol_are_merged(write, tmp_path):
    write("in/aapl.csv.gz", gzip.compress(b"Date,Close\n2024-01-12,999.5"))
    write("in/more.zip", zipped(AAPL=CLEAN))
    write("in/LICENSE.txt", "Not prices.")
    write("in/.hidden.csv", "Nor these.")

    assert read(tmp_path / "in") == AAPL


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("Date,Adj Close\n2024-01-13,1100", r"\(1\).csv, line 2: A is at 1100 .*A.csv, line 3"),
        ("Date,Close\n2024-01-14,7", "A.csv has adjusted closes .* only plain ones"),
    ],
)
def test_files_that_cannot_be_joined_are_refused(write, other, message):
    first = write("A.csv", "Date,Close,Adj Close", "2024-01-12,5,4", "2024-01-13,6,5")

    with pytest.raises(InputError, match=message):
        read([first, write("A (1).csv", other)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", " is empty"),
        ("Title\n\nDate,Close\n2024-01-12,1\n\n2024-01-13,1x", ", line 6: '1x' is not a number"),
        ("Date,Close\n2024-01-12,inf", ", line 2: 'inf' is not a number"),
        ("Date,A,B\n2024-01-12,1,2\n2024-01-13,1,x", ", line 3: under B, 'x' is not a number"),
        ("Date,Close\n2024-02-30,1", ", line 2: '2024-02-30' is not a date"),
        ("Date,Close\n2024-01-12,1\n,2", ", line 3: the date is missing"),
        ("Date,Close\n01/02/2024,1", ", line 2: '01/02/2024' can be read .* --date-order"),
        ("Date;Close\n2024-01-12;1.250", ", line 2: '1.250' may be 1.25 or 1250.* --decimal"),
        ("Date,Close\n2024-01-12,1,250.25", ", line 2: it has more cells than the header's 2"),
        ("Date,Open,Close,Volume\n2024-01-12,1,900", ", line 2: it has 3 cells"),
        ('Date,Close,Note\n2024-01-12,1,"a\nb"\n2024-01-13,x,c', ", line 4: 'x' is not"),
        ('Date,Close\n2024-01-12,"1\n2024-01-13,2', ", line 2: its quotation marks do not match"),
        ("Date,Open,High,Low\n2024-01-12,1,1,1", ", line 1: there is no price column"),
        ("2024-01-12,1\n2024-01-13,2", ", line 1: the header is missing"),
        ("Open,Close\n1,1", ", line 1: there is no date column"),
        ("Date,Close,close\n2024-01-12,1,2", ", line 1: there are two columns called 'Close'"),
        ("Date,Symbol,Close\n2024-01-12,,1", ", line 2: the symbol is missing"),
        ("PK\x03\x04\0\0\0\x08\0", " is not a text file"),
    ],
)
def test_an_unreadable_file_is_named_with_its_line_and_cause(write, text, message):
    with pytest.raises(InputError, match=f"bad.csv{message}"):
        read(write("bad.csv", text))


def test_hints_settle_what_a_file_leaves_open(write):
    path = write("X.csv", "Date;Close", "01/02/2024;1.250")

    assert read(path, date_order="dmy", decimal=",") == {"X": [("2024-02-01", 1250)]}
    assert read(path, date_order="mdy", decimal=".") == {"X": [("2024-01-02", 1.25)]}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("bomb.zip", zipped(A="0" * 5_000_000), "unpacks to over 200 times its size"),
        ("cut.zip", zipped(A=CLEAN)[:40], "cannot be unpacked"),
        ("deep.csv.gz.gz.gz", gzip.compress(gzip.compress(gzip.compress(b""))), "too deep"),
        ("prices.xlsx", b"PK", "is a spreadsheet"),
    ],
    ids=["bomb", "cut", "deep", "spreadsheet"],
)
def test_bad_archives_are_refused(write, name, data, message):
    with pytest.raises(InputError, match=message):
        read(write(name, data))


DAYS, CLOSES = [date(2024, 1, 12), date(2024, 1, 13)], [999.5, 1250.25]


@pytest.mark.parametrize(
    "tables",
    [
        pl.DataFrame({"date": DAYS, "AAPL": CLOSES}),
        {"date": DAYS, "symbol": ["AAPL"] * 2, "close": CLOSES},
        [{"date": day, "AAPL": close} for day, close in zip(DAYS, CLOSES, strict=True)],
        {"AAPL": pl.DataFrame({"time": DAYS, "close": CLOSES}).cast({"time": pl.Datetime})},
        {"AAPL": {"date": DAYS, "close": CLOSES}},
        {"AAPL": dict(zip(DAYS, CLOSES, strict=True))},
        {"AAPL": zip(DAYS, CLOSES, strict=True)},
        {"AAPL": {"date": iter(DAYS), "close": iter(CLOSES)}},
        {"AAPL": [(datetime.fromisoformat(day), close) for day, close in AAPL["AAPL"]]},
    ],
)
def test_tables_in_memory_read_like_files(tables):
    assert read(tables) == AAPL


PIECES = [
    *("Date", "Close", "Adj Close", "symbol", "name", "time", "Price", "Ticker", "seed", "A"),
    *("2024-01-12", "13/1/24", "1705017600000", "9:30", "1,5", "1e308", "0", "-3", "null", "²"),
    *(",", ",", ",", ";", "\t", "\n", "\n", "\n", "\r", '"', " ", "{", "}", "[", "]", ":", "#"),
]


@given(
    st.sampled_from(["", CLEAN, "Date,A,B\n", "name,seed\n", '{"name": "a"}\n', "Price,Close\n"]),
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join).map(str.encode) | st.binary(),
    st.booleans(),
)
def test_any_bytes_are_read_or_refused_but_never_crash(start, rest, only_prices):
    with contextlib.suppress(InputError):
        inputs = read_entrants(
            [Source("f.csv", start.encode() + rest)], Hints(), only_prices=only_prices
        )
        entries = measure(inputs.markets, None, None, 0.8)[1] if inputs.markets else inputs.things
        assert all(entry.name for entry in entries)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["Date,A,B,NAV", "2024-01-12,1,2,3"],
            {"A": [("2024-01-12", 1)], "B": [("2024-01-12", 2)], "NAV": [("2024-01-12", 3)]},
        ),
        (["DATE,NAV,AUM,SHARES", "2024-01-12,3,6,2"], {"F": [("2024-01-12", 3)]}),
        (["Date,NAV,FUND,CURRENCY", "2024-01-12,3,X,USD"], {"F": [("2024-01-12", 3)]}),
        (["Date,Close,Adjusted Price", "2024-01-12,2,1"], {"F": [("2024-01-12", 1)]}),
        (
            ["symbol,date,close", "#A,2024-01-12,1", "# B,2024-01-12,2", "#end"],
            {"#A": [("2024-01-12", 1)]},
        ),
        (
            ["Price,Adj Close,Close,Close", "Ticker,BAD,A,BAD", "Date,,,", "2024-01-12,,1,"],
            {"A": [("2024-01-12", 1)], "BAD": []},
        ),
        (["Date,Close", "1/15/62,1", "1/15/24,2"], {"F": [("1962-01-15", 1), ("2024-01-15", 2)]}),
        (["Date,Close", "202401121530,1"], {"F": [("2024-01-12 15:30:00", 1)]}),
        (["Date,Close", "2024011215,1"], {"F": [("2024-01-12 15:00:00", 1)]}),
    ],
)
def test_look_alikes_are_read_as_they_were_meant(write, lines, expected):
    assert read(write("F.csv", *lines)) == expected


def test_joined_files_with_different_headers_are_refused(write):
    path = write("all.csv", "Date,A,B", "2024-01-12,1,2", "Date,B,A", "2024-01-13,2,1")

    with pytest.raises(InputError, match="line 3: a different header"):
        read(path)


def test_a_row_with_another_separator_is_not_taken_for_a_remark(write):
    path = write("all.csv", "symbol,date,close", "A,2024-01-12,1", "A;2024-01-13;2")

    with pytest.raises(InputError, match="line 3"):
        read(path)
