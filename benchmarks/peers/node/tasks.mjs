// The twin of workload/tasks.py and workload/tally.py.
import { appendFileSync, openSync, writeSync } from "node:fs";
import pg from "pg";

const folder = process.env.BENCH_TALLY;
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, idleTimeoutMillis: 0 });
const runs = new BigInt64Array(1);
let file, saving;

// Node cannot map a file, so the count is saved at most every two milliseconds.
function count() {
  runs[0]++;
  file ??= openSync(`${folder}/${process.pid}.runs`, "w");
  saving ??= setTimeout(() => {
    saving = undefined;
    writeSync(file, runs, 0, 8, 0);
  }, 2);
}

export const microseconds = () => Number(process.hrtime.bigint() / 1000n);

export const tasks = {
  async empty() {
    count();
  },
  async row({ number }) {
    const text = "INSERT INTO workload_row (number) VALUES ($1) RETURNING id";
    await pool.query({ name: "row", text, values: [number] });
    count();
  },
  async ping({ number }) {
    const waited = microseconds() - number;
    appendFileSync(`${folder}/waits`, `${waited}\n`);
    count();
  },
};
