"""Enqueueing: job and outbox rows, written in the caller's transaction."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
from django.core.exceptions import ImproperlyConfigured

from jobs import bell, db, tracing
from jobs.declare import registry
from jobs.declare.handlers import Handler
from jobs.declare.options import Call
from jobs.errors import InvalidArguments
from jobs.models import Job
from jobs.states import OnFailure, State
from jobs.store import debounce, flows, keys, outbox, waits

CHUNK_JOBS = 10_000
CHUNK_BYTES = 16 * 1024 * 1024

# ROWS FROM pads the shorter lists with nulls, so plain jobs send no ids, keys or groups.
_INSERT = f"""
WITH job AS (
    INSERT INTO jobs_job (id, arguments, key, "group", handler, queue, priority, state,
                          on_failure, flow_id, trace, due_at, expires_at)
    SELECT coalesce(id, nextval('jobs_job_id_seq')), arguments, coalesce(key, ''),
           coalesce("group", ''), %(handler)s, %(queue)s, %(priority)s, %(state)s,
           %(on_failure)s, %(flow_id)s, %(trace)s, due_at,
           coalesce(%(expires_at)s::timestamptz,
                    due_at + make_interval(secs => %(expires_after)s))
    FROM ROWS FROM (jsonb_array_elements(%(arguments)s::jsonb), unnest(%(ids)s::bigint[]),
                    unnest(%(keys)s::text[]), unnest(%(groups)s::text[]))
             AS item(arguments, id, key, "group"),
         (SELECT greatest(%(run_after)s::timestamptz,
                          statement_timestamp() + make_interval(secs => %(delay)s))) AS _(due_at)
    RETURNING id, queue, "group", handler, priority, state, crashes, created_at, due_at, expires_at
), queued AS ({outbox.ADD})
SELECT array_agg(id), min(created_at), min(due_at), min(expires_at) FROM job
"""

_DEFAULTS = {field.attname: field.get_default() for field in Job._meta.concrete_fields}


class Item(msgspec.Struct, gc=False):
    """What differs between the jobs of one call."""

    arguments: bytes
    key: str
    group: str


class Added(NamedTuple):
    ids: list[int]
    # The fields that the new jobs share. It is empty if every key was taken.
    fields: dict[str, Any]


def enqueue_one(handler: Handler[..., Any], call: Call, arguments: Mapping[str, Any]) -> Job:
    """Add one job and return it without reading it back, or return the holder of its key."""
    if not (call.after or call.delay or call.run_after or handler.options.debounce):
        bell.knock(call.queue or handler.options.queue)
    call = _complete(handler, call)
    item = _item(handler, call, arguments)
    (job_id,), fields = _enqueue(handler, call, [item])
    if not fields:
        job = keys.holder(handler.name, item.key, job_id)
        job.is_duplicate = True
        return job
    own = {"id": job_id, "key": item.key, "group": item.group}
    row = _DEFAULTS | fields | own | {"arguments": msgspec.json.decode(item.arguments)}
    return Job.from_db(db.alias(), list(row), list(row.values()))


def enqueue_many(
    handler: Handler[..., Any], call: Call, arguments: Iterable[Mapping[str, Any]]
) -> list[int]:
    """Check every item, then add them all. An item whose key is taken gets its holder's id."""
    call = _complete(handler, call)
    items: list[Item] = []
    for one in arguments:
        try:
            items.append(_item(handler, call, one))
        except InvalidArguments as error:
            error.index = len(items)
            error.add_note(f"That is the item at index {error.index}. Nothing was enqueued.")
            raise
    return _enqueue(handler, call, items).ids if items else []


def _complete(handler: Handler[..., Any], call: Call) -> Call:
    """The call with the handler's defaults filled in. It refuses before anything is written."""
    options = handler.options
    queue = call.queue or options.queue
    if queue != "default" and queue not in registry.queues:
        raise ImproperlyConfigured(
            f"Cannot enqueue {handler.name}: the queue {queue!r} is not declared."
            f' Add jobs.queue("{queue}") to a handlers module.'
        )
    if call.after and options.debounce:
        raise InvalidArguments(
            f"Cannot enqueue {handler.name} with after=, as its debounce merges calls into one job."
            " Enqueue it from a job that comes after those."
        )
    if call.after:
        waits.require_jobs(call.after)
    return replace(
        call,
        queue=queue,
        priority=options.priority if call.priority is None else call.priority,
        flow=call.flow or flows.current_id(),
        delay=max(call.delay, options.debounce or 0),
    )


def _item(handler: Handler[..., Any], call: Call, arguments: Mapping[str, Any]) -> Item:
    signature, options = handler.signature, handler.options
    encoded, key, group = signature.encode(arguments), call.key or "", call.group or ""
    if not key and options.once_per is not None:
        key = signature.identify(options.once_per, arguments) if options.once_per else "*"
    if not group and options.group_by:
        group = signature.identify(options.group_by, arguments)
    return Item(encoded, key, group)


def _enqueue(handler: Handler[..., Any], call: Call, items: Sequence[Item]) -> Added:
    is_one_statement = len(items) == 1 and not items[0].key and not call.after
    with nullcontext() if is_one_statement else db.atomic(savepoint=False):
        return (
            _insert_keyed(handler, call, items) if items[0].key else _insert(handler, call, items)
        )


def _insert_keyed(handler: Handler[..., Any], call: Call, items: Sequence[Item]) -> Added:
    # Of two items with one key the first wins, or under a debounce, the last.
    unique = {item.key: item for item in items}
    if not handler.options.debounce:
        unique.update({item.key: item for item in reversed(items)})
    new, held = keys.take(handler.name, list(unique))
    fields: dict[str, Any] = {}
    if new:
        _, fields = _insert(handler, call, [unique[key] for key in new], list(new.values()))
    if handler.options.debounce:
        for key in sorted(held):
            (held[key],), fields = _debounce(handler, call, unique[key])
    ids = new | held
    return Added([ids[item.key] for item in items], fields)


def _debounce(handler: Handler[..., Any], call: Call, item: Item) -> Added:
    """Postpone the job that holds the key or, if it has started, add one to follow it."""
    holder = keys.lock(handler.name, item.key)
    if holder and debounce.postpone(holder, item.arguments, call):
        return Added([holder], {})
    if holder:
        call = replace(call, after=(holder,), on_failure=OnFailure.RUN)
    added = _insert(handler, call, [item])
    keys.give(handler.name, item.key, added.ids[0])
    return added


def _insert(
    handler: Handler[..., Any], call: Call, items: Sequence[Item], given_ids: Sequence[int] = ()
) -> Added:
    fields: dict[str, Any] = {
        "handler": handler.name,
        "queue": call.queue,
        "priority": call.priority,
        "state": State.WAITING.value if call.after else State.PENDING.value,
        "on_failure": str(call.on_failure) if call.after else "",
        "flow_id": call.flow,
        "trace": tracing.current_trace(),
    }
    ids: list[int] = []
    for part in _chunks(items):
        chunk = items[part]
        ((new, created_at, due_at, expires_at),) = db.hot_query(
            _INSERT,
            **fields,
            arguments=f"[{b','.join([item.arguments for item in chunk]).decode()}]",
            ids=db.numbers(given_ids[part]),
            keys=[item.key for item in chunk] if chunk[0].key else None,
            groups=[item.group for item in chunk] if chunk[0].group else None,
            run_after=call.run_after,
            delay=call.delay,
            expires_after=handler.options.expires_after,
            expires_at=call.expires_at,
        )
        ids += sorted(new)
    if call.after:
        waits.add(ids, call.after, call.on_failure)
    bell.ring_on_commit([str(call.queue)])
    return Added(
        ids, fields | {"created_at": created_at, "due_at": due_at, "expires_at": expires_at}
    )


def _chunks(items: Sequence[Item]) -> Iterator[slice]:
    """The items of each statement."""
    largest = max(len(item.arguments) for item in items)
    size = min(CHUNK_JOBS, CHUNK_BYTES // largest)
    return (slice(start, start + size) for start in range(0, len(items), size))
