/** @file A real `tickwire dev` and real bots, on free loopback ports. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export const ADMIN_TOKEN = "the admin token of this test";
export const READ_TOKEN = "the read-only token of this test";
export const PATIENCE_MS = 60_000;

/**
 * Returns what `attempt` does, once that is true.
 * @template T
 * @param {string} what
 * @param {() => Promise<T>} attempt
 */
export async function eventually(what, attempt) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const outcome = await attempt();
    if (outcome) return outcome;
    await sleep(100);
  }
  throw new Error(`gave up waiting until ${what}`);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export class Cluster {
  url = "";
  #folder = "";
  /** @type {import("node:child_process").ChildProcess[]} */
  #processes = [];

  /** @param {string} config The text of its `tickwire.toml`. */
  async start(config) {
    this.#folder = await mkdtemp(join(tmpdir(), "tickwire-admin-"));
    await writeFile(join(this.#folder, "tickwire.toml"), config);
    const dev = this.#run("dev", "--listen", "127.0.0.1:0");
    for await (const line of createInterface(dev.stdout)) {
      this.url = /^Gateway: (\S+)/.exec(line)?.[1] ?? "";
      if (this.url) return;
    }
    throw new Error("tickwire dev did not start");
  }

  /** @param {...string} flags */
  addBots(...flags) {
    return this.#run("bots", "--gateway", this.url, "--seconds", "300", "--frame-rate", "30", ...flags);
  }

  /**
   * Calls the gateway.
   * @param {string} path
   * @param {object} [body] Makes it a POST.
   */
  async call(path, body, token = ADMIN_TOKEN) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const method = body ? "POST" : "GET";
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${text}`);
    return response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  }

  async stop() {
    const running = this.#processes.filter((child) => child.kill("SIGKILL"));
    await Promise.all(running.map((child) => once(child, "exit")));
    await rm(this.#folder, { recursive: true, force: true });
  }

  /** @param {...string} words */
  #run(...words) {
    const env = { TICKWIRE_ADMIN_TOKEN: ADMIN_TOKEN, TICKWIRE_ADMIN_READ_TOKEN: READ_TOKEN, TICKWIRE_LOG: "error" };
    const child = spawn(process.env.TICKWIRE_TEST_BINARY, words, { cwd: this.#folder, env });
    // Bots report their progress there.
    if (words[0] === "bots") child.stderr.resume();
    else child.stderr.pipe(process.stderr);
    this.#processes.push(child);
    return child;
  }
}
