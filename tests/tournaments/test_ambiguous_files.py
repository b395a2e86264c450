"""A file that can be read in two ways is read rightly, or refused with the way to settle it."""

import pytest

from tests.tournaments.test_reading_prices import read
from tournaments.errors import InputError
from tournaments.reading.entrants import read_entrants
from tournaments.reading.hints import Hints


@pytest.fixture
def table(write):
    """A file with this header and one row, whose prices are 1.5, 2.5 and so on."""

    def table(header):
        prices = [f"{n}.5" for n in range(1, header.count(",") + 1)]
        return write("F.csv", header, ",".join(["2024-01-12", *prices]))

    return table


def prices(path, **hints):
    return {symbol: bars[0][1] for symbol, bars in read(path, **hints).items()}


def each_a_market(header):
    return {name: n + 1.5 for n, name in enumerate(header.split(",")[1:])}


@pytest.mark.parametrize("date", ["Date", "DATE"])
@pytest.mark.parametrize(
    "tickers", ["NAV", "OPEN", "LOW", "HIGH", "LAST", "RATE", "TIME", "NAV,OPEN,LOW", "CODE,NAV"]
)
def test_a_ticker_may_be_named_like_a_column(table, date, tickers):
    header = f"{date},AAPL,{tickers},MSFT"

    assert prices(table(header)) == each_a_market(header)


def test_a_column_of_remarks_casts_no_doubt(write):
    path = write("F.csv", "Date,A,B,NAV,Remarks", "2024-01-12,1,2,3,checked")

    assert prices(path) == {"A": 1, "B": 2, "NAV": 3}


def test_a_ticker_named_like_a_list_s_column_does_not_make_a_list(table):
    assert read_entrants(table("Date,AAPL,ID"), Hints()).markets.symbols == ["AAPL", "ID"]


@pytest.mark.parametrize("tickers", [["NAV"], ["A", "NAV"], ["HIGH", "LOW"]])
def test_yfinance_s_ticker_line_leaves_no_doubt(write, tickers):
    lines = [["Price", *["Close"] * len(tickers)], ["Ticker", *tickers]]
    path = write("F.csv", *map(",".join, lines), "2024-01-12" + ",1" * len(tickers))

    assert prices(path) == dict.fromkeys(tickers, 1)


@pytest.mark.parametrize("is_ticker_first", [False, True])
@pytest.mark.parametrize("order", ["0123", "3210", "1032", "01234", "40123", "12403"])
def test_yfinance_s_columns_may_be_moved_or_added_to(write, order, is_ticker_first):
    header = [["Price", "Close", "Close", "High", "Row"], ["Ticker", "A", "B", "A", "1"]]
    lines = [*header[:: -1 if is_ticker_first else 1], ["Date", "", "", "", "2"]]
    lines.append(["2024-01-12", "1.5", "2.5", "9", "3"])

    path = write("F.csv", *(",".join(line[int(at)] for at in order) for line in lines))

    assert prices(path) == {"A": 1.5, "B": 2.5}


@pytest.mark.parametrize(
    ("header", "price"),
    [
        ("Date,SPY,NAV", 2.5),
        ("Date,NAV,OPEN,LOW", 1.5),
        ("date,aapl,msft,nav", 3.5),
        ("Date,Growth,Value", 2.5),
        ("Date,AAPL,MSFT,CLOSE", 3.5),
        ("Date,AAPL,MSFT,PRICE", 3.5),
        ("date,aapl,msft,close", 3.5),
        ("Date,Close,AAPL,MSFT", 1.5),
        ("date,spy,price", 2.5),
        ("Date,NAV,AUM,TNA,TER", 1.5),
        ("Date,A,B,C,D,HIGH,LOW,CLOSE", 7.5),
    ],
)
def test_a_table_that_may_hold_one_market_or_many_needs_its_layout(table, header, price):
    with pytest.raises(InputError, match=r"line 1: .* may be the price of one market.* --layout"):
        read(table(header))

    assert prices(table(header), layout="single") == {"F": price}
    assert prices(table(header), layout="wide") == each_a_market(header)


@pytest.mark.parametrize("layout", [None, "wide"])
@pytest.mark.parametrize(
    "header",
    [
        "Date,NAV",
        "Date,Close,RSI,MACD",
        "date,close,sma_20,rsi14",
        "date,close,volume,trades",
        "date,close,open,signal",
        "DATE,CLOSE,OPEN",
        "DATE,CLOSE,OPEN,HIGH,LOW,RSI",
        "Date,Last,High,Low,RSI",
        "Date,NAV,Total Net Assets,Change %",
    ],
)
def test_a_table_that_plainly_holds_one_market_is_read_so(table, header, layout):
    assert prices(table(header), layout=layout) == {"F": 1.5}


@pytest.mark.parametrize("header", ["Date,OPEN,LOW", "Date,HIGH,LOW,AAPL"])
def test_bars_without_a_close_are_not_taken_for_markets(table, header):
    with pytest.raises(InputError, match=r"no price column.* --layout wide"):
        read(table(header))

    assert prices(table(header), layout="wide") == each_a_market(header)


@pytest.mark.parametrize(("one", "other"), [("AAA", "AAA."), ("BRK-B", "BRK.B"), ("X", "^X")])
def test_symbols_that_differ_in_punctuation_are_two_only_if_their_prices_do(write, one, other):
    def long(row):
        return write("p.csv", "symbol,date,close", f"{one},2024-01-12,1", f"{other},{row}")

    assert prices(long("2024-01-12,2")) == {one: 1, other: 2}
    for row in ("2024-01-13,2", "2024-01-12,1"):
        with pytest.raises(InputError, match=r"line 3: .* may be the same market as .* line 2"):
            read(long(row))


def test_names_that_differ_in_a_stray_mark_are_two_only_if_they_meet(rate):
    with pytest.raises(InputError, match=r"'AAA' and 'AAA\.' differ only in punctuation"):
        rate("AAA,B,left", "AAA.,B,right")

    assert len(rate("AAA,B,left", "aaa.,AAA,right")["standings"]) == 3
    assert len(rate("C,v1.1,left", "C++,v11,right")["standings"]) == 4


@pytest.mark.parametrize(
    "text",
    [
        "Date\tClose\n2024-01-12\t1.234",
        "Date|Close\n2024-01-12|1.234",
        "Date\tF\n2024-01-12\t1.234\n2024-01-13\t987",
        'Date,Close,Change\n2024-01-12,1.234,"0,5"',
    ],
)
def test_a_point_that_may_group_thousands_needs_the_decimal_mark(write, text):
    path = write("F.csv", text)

    with pytest.raises(InputError, match=r"line 2: .*'1.234' may be 1.234 or 1234.* --decimal"):
        read(path)

    assert prices(path, decimal=".") == {"F": 1.234}
    assert prices(path, decimal=",") == {"F": 1234}


@pytest.mark.parametrize(
    ("text", "price"),
    [
        ("Date,Close\n2024-01-12,1.234", 1.234),
        ("Date\tClose\n2024-01-12\t1.234\n2024-01-13\t0.987", 1.234),
        ("Date\tClose\n2024-01-12\t1.234\n2024-01-13\t987,5", 1234),
    ],
)
def test_the_separator_or_another_number_can_settle_the_decimal_mark(write, text, price):
    assert prices(write("F.csv", text)) == {"F": price}


def test_a_count_of_results_takes_the_decimal_mark_too(command, write):
    path = write("r.tsv", "left\tright\twinner\tcount", "A\tB\tleft\t1.234")

    assert command("rank", path, "--decimal", ",", "--json")["comparisons"] == 1234
