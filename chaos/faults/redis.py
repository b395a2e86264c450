"""Faults of Redis."""

from time import sleep

from chaos.faults.scene import Scene


def flush_redis(scene: Scene) -> None:
    with scene.redis.connect() as client:
        client.flushall()


def restart_redis(scene: Scene) -> None:
    scene.redis.kill()
    sleep(scene.chance.uniform(0, 2))
    scene.redis.start()


def fill_redis(scene: Scene) -> None:
    """It is over its memory limit, and refuses writes."""
    with scene.redis.connect() as client:
        client.config_set("maxmemory", 1)
        sleep(scene.chance.uniform(1, 3))
        client.config_set("maxmemory", 0)


def freeze_redis(scene: Scene) -> None:
    scene.redis.freeze()
    sleep(scene.chance.uniform(1, 7))
    scene.redis.thaw()


def kill_redis_connections(scene: Scene) -> bool:
    with scene.redis.connect() as client:
        return bool(client.client_kill_filter(_type="normal", skipme=True))
