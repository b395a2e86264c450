// `PEER work` runs a worker. `PEER produce` answers calls to its producer, as lines of JSON.
import { createInterface } from "node:readline";

const [name, role] = process.argv.slice(2);
const peer = await import(name === "graphile-worker" ? "./graphile.mjs" : "./bullmq.mjs");

if (role === "work") {
  await peer.work();
} else {
  const producer = await peer.Peer.open();
  console.log(JSON.stringify(peer.version));
  for await (const line of createInterface({ input: process.stdin })) {
    const [method, ...args] = JSON.parse(line);
    console.log(JSON.stringify((await producer[method](...args)) ?? null));
  }
  process.exit();
}
