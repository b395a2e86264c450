"""What a seed stands for: a condition that lasts the whole run, and lanes of faults."""

from dataclasses import dataclass, field
from enum import StrEnum
from random import Random
from typing import Self

from chaos.faults import postgres, producers, redis, workers
from chaos.faults.scene import Fault


class Condition(StrEnum):
    ORDINARY = "ordinary"
    NO_REDIS = "no-redis"
    OLD_TRANSACTION = "old-transaction"
    STANDBY = "standby"


OF_A_HOST: list[Fault] = [
    workers.kill_worker,
    workers.kill_supervisor,
    workers.kill_host,
    workers.freeze_worker,
    workers.freeze_supervisor,
    workers.freeze_host,
    workers.terminate_worker,
    workers.terminate_host,
    workers.exhaust_memory,
]
OF_REDIS: list[Fault] = [
    redis.flush_redis,
    redis.restart_redis,
    redis.fill_redis,
    redis.freeze_redis,
    redis.kill_redis_connections,
]
OF_CONNECTIONS: list[Fault] = [
    postgres.freeze_postgres,
    postgres.kill_connections,
    postgres.use_up_connections,
    postgres.drop_traffic,
    postgres.lose_answers,
]
OF_THE_SERVER: list[Fault] = [postgres.crash_postgres, postgres.restart_postgres]
OF_THE_PRODUCER: list[Fault] = [producers.kill_producer, producers.kill_producer_before_the_bell]


@dataclass(frozen=True)
class Plan:
    """Lanes run side by side, so their faults overlap. The first two each have their own host."""

    seed: int
    lanes: list[list[Fault]] = field(default_factory=list)
    condition: Condition = Condition.ORDINARY
    # The load goes on until the lanes have ended and this many jobs are committed.
    jobs: int = 0
    # A lane's faults are spread over at least this long.
    seconds: float = 0
    sabotage: str = ""
    has_apps: bool = False
    # How long the audit waits for a backlog that has stopped shrinking.
    patience: float = 40

    @classmethod
    def full(cls, seed: int, sabotage: str = "") -> Self:
        chance = Random(seed)
        condition = list(Condition)[seed % len(Condition)]
        first, second = _draw(OF_A_HOST, 7, chance), _draw(OF_A_HOST, 6, chance)
        second.insert(chance.randint(0, 5), workers.skew_clock)
        first.insert(2, workers.deploy)
        second.insert(6, workers.deploy)
        # Stopping the server would end the transaction that is to stay open.
        stoppages = [] if condition is Condition.OLD_TRANSACTION else OF_THE_SERVER
        database = _draw(OF_CONNECTIONS + stoppages, 11, chance)
        if condition is Condition.STANDBY:
            database.insert(chance.randint(2, 8), postgres.fail_over)
        producer = _draw(OF_THE_PRODUCER, 14, chance)
        producer.insert(chance.randint(0, 6), producers.poison_job)
        producer.insert(chance.randint(0, 9), producers.leaking_job)
        bell = [] if condition is Condition.NO_REDIS else _draw(OF_REDIS, 16, chance)
        lanes = [first, second, database, producer, bell]
        return cls(seed, lanes, condition, 50_000, 50, sabotage, has_apps=True)

    @classmethod
    def short(cls, seed: int, sabotage: str = "") -> Self:
        chance = Random(seed)
        lanes: list[list[Fault]] = [
            [workers.freeze_worker, workers.deploy],
            [workers.kill_worker, workers.kill_host, workers.deploy],
            [postgres.lose_answers, postgres.crash_postgres, postgres.kill_connections],
            _draw(OF_THE_PRODUCER, 2, chance),
            [redis.flush_redis, redis.restart_redis, redis.fill_redis],
        ]
        return cls(seed, lanes, jobs=5000, seconds=6, sabotage=sabotage)


def _draw(faults: list[Fault], count: int, chance: Random) -> list[Fault]:
    """As from a shuffled deck, so that no fault comes twice before each has come once."""
    decks = (chance.sample(faults, len(faults)) for _ in range(count))
    return [fault for deck in decks for fault in deck][:count]
