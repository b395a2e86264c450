// BullMQ with 100 jobs at a time on Redis, or 4 on PostgreSQL, where more is no faster.
import { createRequire } from "node:module";
import { FlowProducer, Queue, Worker, createPostgresBackend } from "bullmq";
import { Producer, timed } from "./producer.mjs";
import { tasks } from "./tasks.mjs";

export const { version } = createRequire(import.meta.url)("bullmq/package.json");

const onPostgres = process.argv[2] === "bullmq-postgres";
const backend = onPostgres ? createPostgresBackend : undefined;
const connection = onPostgres
  ? { connectionString: process.env.DATABASE_URL, migrate: true }
  : { path: process.env.REDIS_URL.replace("unix://", "") };
const opts = { removeOnComplete: true };

export async function work() {
  const concurrency = onPostgres ? 4 : 100;
  new Worker("bench", (job) => tasks[job.name](job.data), { connection, concurrency }, backend);
}

export class Peer extends Producer {
  static async open() {
    const peer = new Peer();
    peer.queue = new Queue("bench", { connection }, backend);
    await peer.queue.waitUntilReady();
    return peer;
  }

  async enqueue(name, number) {
    await this.queue.add(name, { number }, opts);
  }

  async enqueue_many(name, count) {
    for (let first = 0; first < count; first += 1000) {
      const job = (_, offset) => ({ name, data: { number: first + offset }, opts });
      await this.queue.addBulk(Array.from({ length: Math.min(1000, count - first) }, job));
    }
  }

  async time_flow(count) {
    this.flows ??= new FlowProducer({ connection }, backend);
    await this.flows.waitUntilReady();
    const job = (_, number = 0) => ({ name: "empty", queueName: "bench", data: { number }, opts });
    return timed(() => this.flows.add({ ...job(), children: Array.from({ length: count }, job) }));
  }

  async is_drained() {
    return !(await this.queue.getJobCountByTypes("waiting", "active", "waiting-children"));
  }
}
