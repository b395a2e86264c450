import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tournaments.errors import InputError
from tournaments.reading.entrants import read_entrants
from tournaments.reading.hints import Hints
from tournaments.reading.recorded import Columns, read_results
from tournaments.reading.sources import Source


def read(entrants, **hints):
    return {entry.name: entry.data for entry in read_entrants(entrants, Hints(**hints)).things}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'name,text,size\n5" disk,"Old, small",1\n\n Tape ,Older,2'),
        ("a.csv", 'Media;;\ntext;NAME;size\nOld, small;5" disk;1\n;;\nOlder;Tape;2'),
        (
            "a.jsonl",
            (
                '{"name": "5\\" disk", "text": "Old, small", "size": 1}\n'
                '{"name": "Tape", "text": "Older", "size": 2}'
            ),
        ),
        (
            "a.json",
            (
                '[\n{"name": "5\\" disk",\n "text": "Old, small", "size": 1},\n'
                '{"name": "Tape", "text": "Older", "size": 2}\n]'
            ),
        ),
    ],
)
def test_a_list_gives_names_and_their_data(write, name, text):
    assert read(write(name, text)) == {
        '5" disk': {"text": "Old, small", "size": 1},
        "Tape": {"text": "Older", "size": 2},
    }


def test_bare_names_need_no_header(write):
    expected = {"Fish, chips": {}, "Soup": {}}

    assert read(write("a.txt", "Fish, chips", "", "Soup")) == expected
    assert read(["Fish, chips", "Soup"]) == expected


@pytest.mark.parametrize(
    "names",
    [["Soup", "Fish, chips", "Pie"], ['"Best" pie', '"Soup'], ["Font", "Title"], ["Date", "Fig"]],
)
def test_a_bare_name_may_look_like_a_row_or_a_header(write, names):
    assert list(read(write("a.txt", *names))) == names


def test_a_text_file_may_be_a_table_too(write):
    wide = write("c.txt", "Day,A,B", "2024-01-12,1,2")

    assert (
        read(write("a.txt", "Title", "A")) == read(write("b.txt", "Mine", "name", "A")) == {"A": {}}
    )
    assert read_entrants(wide, Hints()).markets.symbols == ["A", "B"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$9.5", "$1200", "-$3"], [9.5, 1200, -3]),
        (["9,5 €", "1\xa0200,5 €"], [9.5, 1200.5]),
        (["9", "10", "#DIV/0!"], [9, 10, "#DIV/0!"]),
        (["\uff19\uff0e\uff15", "\u22123"], [9.5, -3]),
        (["9%", "10 %", "-1.1%", "+2.5%", "0"], [0.09, 0.1, -0.011, 0.025, 0]),
        (["9,5%", "100%"], [0.095, 1]),
        (["+9.5", "-10.5"], [9.5, -10.5]),
        (["9", "10", "50% off"], [9, 10, "50% off"]),
        (["$9", "€10"], ["$9", "€10"]),
        (["12 34", "1984", "Emma"], ["12 34", "1984", "Emma"]),
    ],
)
def test_a_column_that_is_mostly_numbers_is_not_left_to_compare_as_text(write, cells, values):
    path = write("a.csv", "name;price", *(f"E{n};{cell}" for n, cell in enumerate(cells)))
    quoted = [{"name": f"E{n}", "price": cell} for n, cell in enumerate(cells)]

    assert [data["price"] for data in read(path).values()] == values
    assert [data["price"] for data in read(quoted).values()] == values


def test_json_s_own_values_stay_as_they_are_beside_quoted_numbers():
    given = [1.5, 10**20, 7, 8, "9,5", "unknown", None, True, ["1"]]

    found = read([{"name": f"E{n}", "size": size} for n, size in enumerate(given)])

    assert [data["size"] for data in found.values()] == [*given[:4], 9.5, *given[5:]]


def test_a_bare_number_among_percentages_is_refused(write):
    with pytest.raises(InputError, match=r"line 3: '7' has no % sign, but '5%' has"):
        read(write("a.csv", "name,growth", "A,5%", "B,7"))


def test_numbers_reach_a_judge_as_numbers_however_they_were_typed(write):
    path = write("a.csv", "name;weight", "A;9,5", "B;1.200,0", "C;n/a")

    assert read(path) == {"A": {"weight": 9.5}, "B": {"weight": 1200}, "C": {}}


def test_codes_stay_text_and_a_list_may_have_dates_and_prices(write):
    path = write("a.csv", "house,date,price,zip", "A,2024-01-01,1.5,01234", "B,2024-01-02,2,99999")

    assert read(path, name_column="House")["A"] == {
        "date": "2024-01-01",
        "price": 1.5,
        "zip": "01234",
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "name\nA\nB\nA", "a.csv, line 4: 'A' is already listed in .*a.csv, line 2"),
        ("a.csv", "name,text\n,Nameless", "a.csv, line 2: the name is missing"),
        ("a.csv", "apple\npear", "a.csv, line 1: there is no name column .* --name-column"),
        ("a.csv", "name,seed\nA,first", "a.csv, line 2: 'first' is not a number"),
        ("a.csv", "name,size\nA,1\nB,2\nTotal,3", "a.csv, line 4: 'Total' looks like a footer"),
        ("a.jsonl", '"A"\n\n{"name": }', "a.jsonl, line 3: this is not valid JSON"),
        ("a.jsonl", '"A"\n7', "a.jsonl, line 2: expected an object"),
        ("a.jsonl", '"A\\u0000"', "a.jsonl, line 1: a string holds a null character"),
        ("a.jsonl", '{"a":' * 100_000, "a.jsonl, line 1: a value is too long or too deeply nested"),
    ],
    ids=range(9),
)
def test_an_unreadable_list_is_named_with_its_line_and_cause(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(name, text))


def test_strings_are_files_only_where_they_cannot_be_names(write):
    files = [str(write("A.csv", "Date,Close", "2024-01-12,1"))]

    assert read_entrants(files, Hints(), only_prices=True).markets.symbols == ["A"]
    with pytest.raises(InputError, match=r"Give files as pathlib\.Path"):
        read(files)


def test_prices_and_a_list_do_not_mix(write):
    with pytest.raises(InputError, match="either markets or a list"):
        read([write("A.csv", "Date,Close", "2024-01-12,1"), write("b.csv", "name", "B")])


def points(document):
    return {row["entrant"]: row["points"] for row in document["standings"]}


def test_the_winner_is_a_side_a_tie_or_a_name_in_any_case(rate):
    ranked = rate("Ann,Bo,LEFT", "", "Ann,Bo,ann", "ANN,Bo,Draw", "Bo,Ann,Bo")

    assert points(ranked) == {"Ann": 2.5, "Bo": 1.5}
    assert ranked["notes"] == ["Spellings were joined: read ANN as Ann."]


def test_void_comparisons_of_an_export_are_left_out(rate):
    ranked = rate("A,B,left,decided", "A,B,,void", header="left,right,winner,state")

    assert ranked["comparisons"] == 1


def test_columns_can_be_named(rate):
    columns = Columns("white", "black", "who won")

    ranked = rate("x;Ann;Bo;black", header="Round;White;Black;Who won", columns=columns)

    assert points(ranked) == {"Bo": 1, "Ann": 0}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A,B,C", "line 3: the winner is 'C'. Write left, right, tie, 'A' or 'B'"),
        ("A,B,", "line 3: winner is empty"),
        ("A", "line 3: right is empty"),
        ("A,a,left", "line 3: 'A' meets itself"),
        ("Right,Left,left", "line 3: the winner 'left' is both a result and a name"),
    ],
)
def test_an_unreadable_result_is_never_guessed(rate, row, message):
    with pytest.raises(InputError, match=message):
        rate("A,B,left", row)


@given(st.lists(st.sampled_from([*'AB,,,;\n\n"# {[', "left", "tie", "winner"]), max_size=25))
def test_any_results_are_read_or_refused_but_never_crash(pieces):
    source = Source("f.csv", f"left,right,winner{''.join(pieces)}".encode())

    with contextlib.suppress(InputError):
        assert set(read_results([source], Columns()).results.games) == {1}
