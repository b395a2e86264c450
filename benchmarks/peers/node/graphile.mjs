// Graphile Worker with batched completion and a local queue of 5,000, past which it gains nothing.
import { createRequire } from "node:module";
import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { Producer } from "./producer.mjs";
import { tasks } from "./tasks.mjs";

export const { version } = createRequire(import.meta.url)("graphile-worker/package.json");

const options = { connectionString: process.env.DATABASE_URL, logger: new Logger(() => () => {}) };

export async function work() {
  const worker = {
    concurrentJobs: 24,
    maxPoolSize: 25,
    localQueue: { size: 5000 },
    completeJobBatchDelay: 0,
    failJobBatchDelay: 0,
  };
  await run({ ...options, taskList: tasks, preset: { worker } });
}

export class Peer extends Producer {
  static async open() {
    const peer = new Peer();
    peer.utils = await makeWorkerUtils(options);
    await peer.utils.migrate();
    return peer;
  }

  async enqueue(task, number) {
    await this.utils.addJob(task, { number });
  }

  async enqueue_many(identifier, count) {
    const job = (_, number) => ({ identifier, payload: { number } });
    await this.utils.addJobs(Array.from({ length: count }, job));
  }

  async is_drained() {
    const any = "SELECT FROM graphile_worker._private_jobs LIMIT 1";
    return !(await this.utils.withPgClient((client) => client.query(any))).rowCount;
  }
}
