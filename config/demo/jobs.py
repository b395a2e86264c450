"""A small shop, with one incident for the overview to explain and you to fix.

The carrier refuses labels until somebody retries them, and the stock report has gone quiet
because its handler was paused and forgotten.
"""

import random
import time
from datetime import timedelta

from django.utils import timezone

import jobs
from jobs.models import Pause, Schedule

ORDERS_IN_THE_INCIDENT = range(1001, 1013)
WAREHOUSES = ("leeds", "lyon", "lodz")

jobs.queue("shop.orders", concurrency=4)
jobs.queue("shop.mail", rate="5/s")


class CarrierError(Exception):
    pass


def work_for(seconds: float) -> None:
    time.sleep(random.uniform(0.5, 1.5) * seconds)


@jobs.handler(name="shop.check_order", queue="shop.orders")
def check_order(order_id: int) -> None:
    work_for(0.1)


@jobs.handler(name="shop.charge_card", queue="shop.orders", once_per=["order_id"])
def charge_card(order_id: int, amount: str, card_token: str) -> dict[str, str]:
    work_for(0.3)
    return {"charge": f"ch_{order_id}", "amount": amount}


@jobs.handler(name="shop.reserve_stock", queue="shop.orders")
def reserve_stock(order_id: int, warehouse: str) -> None:
    work_for(0.15)


@jobs.handler(name="shop.print_label", queue="shop.orders", max_attempts=3, backoff=lambda _: 0.5)
def print_label(order_id: int, carrier: str) -> dict[str, str]:
    job = jobs.current()
    job.log(f"Asking {carrier} for a label.")
    work_for(0.1)
    if order_id in ORDERS_IN_THE_INCIDENT and job.attempt <= 3:
        raise CarrierError(f"{carrier} answered 502 Bad Gateway")
    return {"tracking": f"PC{order_id:09}"}


@jobs.handler(name="shop.write_invoice", queue="shop.orders")
def write_invoice(order_id: int) -> None:
    work_for(0.2)


@jobs.handler(name="shop.send_mail", queue="shop.mail")
def send_mail(to: str, template: str) -> None:
    work_for(0.05)


def place_order(order_id: int) -> None:
    with jobs.flow("order", key=str(order_id)):
        checked = check_order.enqueue(order_id)
        amount = f"{random.uniform(8, 240):.2f}"
        paid = charge_card.using(after=checked).enqueue(order_id, amount, "not-a-real-card")
        reserved = [reserve_stock.using(after=checked).enqueue(order_id, at) for at in WAREHOUSES]
        invoice = write_invoice.using(after=paid).enqueue(order_id)
        label = print_label.using(after=[paid, *reserved]).enqueue(order_id, "parcelco")
        send_mail.using(after=[invoice, label]).enqueue(f"buyer{order_id}@example.com", "shipped")


@jobs.handler(name="shop.import_orders", atomic=True)
def import_orders() -> jobs.NothingToDo | None:
    if random.random() < 0.5:
        return jobs.NothingToDo("No new orders.")
    place_order(100_000 + jobs.current().id)
    return None


@jobs.handler(name="shop.stock_report")
def stock_report() -> None:
    for done, warehouse in enumerate(WAREHOUSES, 1):
        work_for(1)
        jobs.current().progress(done, len(WAREHOUSES), warehouse)


jobs.schedule(import_orders, every=timedelta(minutes=1))
jobs.schedule(stock_report, every=timedelta(hours=1))


def seed(site: str) -> str:
    for order_id in (998, 999, 1000, *ORDERS_IN_THE_INCIDENT):
        place_order(order_id)
    tomorrow = send_mail.using(run_after=timedelta(days=1))
    tomorrow.enqueue_many({"to": f"buyer{n}@example.com", "template": "review"} for n in range(40))
    _forget_the_stock_report()
    return f"A failing handler and a schedule gone quiet: {site}/admin/jobs/overview/"


def _forget_the_stock_report() -> None:
    """As if it had been paused three hours ago, with one run waiting ever since."""
    then = timezone.now() - timedelta(hours=3)
    jobs.pause(handler=stock_report, reason="Just while the warehouses are counted.", by="demo")
    Pause.objects.filter(handler=stock_report.name).update(created_at=then)
    jobs.run_schedule(stock_report.name, by="demo")
    Schedule.objects.filter(name=stock_report.name).update(
        succeeded_at=then - timedelta(minutes=20), owed_since=then + timedelta(minutes=40)
    )
