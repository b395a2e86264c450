// The twin of workload/producer.py.
import { setTimeout as sleep } from "node:timers/promises";
import { microseconds } from "./tasks.mjs";

export async function timed(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export class Producer {
  time_one_by_one(task, count) {
    return timed(async () => {
      for (let number = 0; number < count; number++) await this.enqueue(task, number);
    });
  }

  time_many(task, count) {
    return timed(() => this.enqueue_many(task, count));
  }

  async send_pings(count, gap) {
    for (let sent = 0; sent < count; sent++) {
      await sleep(gap * 1000);
      await this.enqueue("ping", microseconds());
    }
  }
}
