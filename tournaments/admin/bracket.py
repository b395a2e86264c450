"""Lays out who met whom: a tree for a knockout, and a column for each round otherwise."""

from dataclasses import dataclass, field

from tournaments.models import Comparison, Entrant, Format, Tournament, Winner

WIDTH, HEIGHT, GAP_X, GAP_Y, TOP = 168, 48, 24, 8, 28
KNOCKOUT_ROUNDS = 6  # The last ones; an earlier round has more boxes than anyone would read.
MOST_ROWS = 32


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    seed: int | None = None
    score: str = ""


@dataclass(frozen=True, slots=True)
class Box:
    x: int
    y: int
    sides: tuple[Side, Side]
    comparison_id: int | None = None


@dataclass(slots=True)
class Bracket:
    titles: list[tuple[int, str]] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    edges: list[str] = field(default_factory=list)  # SVG paths.
    note: str = ""

    @property
    def width(self) -> int:
        return max(box.x for box in self.boxes) + WIDTH + 2

    @property
    def height(self) -> int:
        return max(box.y for box in self.boxes) + HEIGHT + 2


def draw(tournament: Tournament) -> Bracket:
    return _tree(tournament) if tournament.format == Format.KNOCKOUT else _columns(tournament)


def _columns(tournament: Tournament) -> Bracket:
    bracket = Bracket()
    for column, round_ in enumerate(tournament.rounds.all()):
        x = _x(column)
        bracket.titles.append((x, str(round_)))
        shown = round_.comparisons.select_related("left", "right").order_by("pk")[:MOST_ROWS]
        lean = shown.defer("reasons", "left__data", "right__data")
        boxes = [(_sides(each, each.left, each.right), each.pk) for each in lean]
        byes = [
            (_side(each, "1"), Side("bye")) for each in Entrant.objects.filter(pk__in=round_.byes)
        ]
        for row, (sides, pk) in enumerate([*boxes, *((bye, None) for bye in byes)]):
            bracket.boxes.append(Box(x, _y(row), sides, pk))
        if round_.size > MOST_ROWS:
            bracket.note = f"Only the first {MOST_ROWS} comparisons of each round are drawn."
    return bracket


def _tree(tournament: Tournament) -> Bracket:
    from tournaments.formats import knockout
    from tournaments.play import rating

    rated = rating.rate(tournament)
    rounds = knockout.bracket(rated.standings)[:-1]
    hidden = max(len(rounds) - KNOCKOUT_ROUNDS, 0)
    seats = [[None if at is None else rated.ids[at] for at in slots] for slots in rounds[hidden:]]
    entrants = Entrant.objects.defer("data").in_bulk(filter(None, seats[0]))
    comparisons = {
        frozenset((each.left_id, each.right_id)): each
        for each in tournament.comparisons.filter(round__number__gt=hidden)
    }

    bracket = Bracket(note=f"Only the last {KNOCKOUT_ROUNDS} rounds are drawn." if hidden else "")
    for column, slots in enumerate(seats):
        x, span = _x(column), 2**column
        names = {2: "Final", 4: "Semi-finals", 8: "Quarter-finals"}
        bracket.titles.append((x, names.get(len(slots), f"Round {hidden + column + 1}")))
        for row, pair in enumerate(zip(slots[::2], slots[1::2], strict=True)):
            y = _y((row + 0.5) * span - 0.5)
            one, other = (entrants.get(pk or 0) for pk in pair)
            if one and other and (comparison := comparisons.get(frozenset((one.pk, other.pk)))):
                bracket.boxes.append(Box(x, y, _sides(comparison, one, other), comparison.pk))
            else:
                vacant = Side("bye" if hidden + column == 0 else "")
                first, second = (_side(each) if each else vacant for each in (one, other))
                bracket.boxes.append(Box(x, y, (first, second)))
            if len(slots) > 2:
                onward = _y((row // 2 + 0.5) * 2 * span - 0.5) + HEIGHT // 2
                half = GAP_X // 2
                bracket.edges.append(f"M{x + WIDTH} {y + HEIGHT // 2}h{half}V{onward}h{half}")
    return bracket


def _sides(comparison: Comparison, one: Entrant, other: Entrant) -> tuple[Side, Side]:
    def score(entrant: Entrant) -> str:
        if comparison.winner in ("", Winner.TIE):
            return "½" if comparison.winner else ""
        is_left = entrant.pk == comparison.left_id
        return "1" if is_left == (comparison.winner == Winner.LEFT) else "0"

    return _side(one, score(one)), _side(other, score(other))


def _side(entrant: Entrant, score: str = "") -> Side:
    return Side(entrant.name, entrant.seed, score)


def _x(column: int) -> int:
    return 1 + column * (WIDTH + GAP_X)


def _y(row: float) -> int:
    return TOP + round(row * (HEIGHT + GAP_Y))
