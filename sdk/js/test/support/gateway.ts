import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Page } from "../../src/types.js";

/** Built by `npm run gateway`. */
const binary = fileURLToPath(new URL("../../node_modules/.cache/belfry", import.meta.url));
export const apiKey = randomUUID();
export const jwtSecret = randomUUID();

export function signToken(claims: object, seconds = 600): string {
  const iat = Math.floor(Date.now() / 1000);
  const signed = [{ alg: "HS256" }, { iat, exp: iat + seconds, ...claims }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${createHmac("sha256", jwtSecret).update(signed).digest("base64url")}`;
}

export type Gateway = Awaited<ReturnType<typeof startGateway>>;

export interface GatewayOptions {
  command?: "serve" | "dev";
  /** A short one makes clients reconnect whenever a busy machine stalls. */
  heartbeat?: string;
}

const categories = {
  comments: { label: "Comments" },
  invitations: { label: "Invitations" },
  mentions: { label: "Mentions" },
  security: { label: "Security alerts", required: true },
};

const defect = /WARNING: DATA RACE|recovered from a panic|^panic: |^fatal error: /m;

/** Runs a real single-node gateway on a free port. Stopping it fails if it has logged a data race or a panic. */
export async function startGateway({ command = "serve", heartbeat = "25s" }: GatewayOptions = {}) {
  const directory = await mkdtemp(join(tmpdir(), "belfry-sdk-"));
  const config = join(directory, "belfry.yaml");
  await writeFile(config, JSON.stringify({ apps: { default: { categories } } }));
  const child = spawn(binary, [command], {
    cwd: directory,
    stdio: ["ignore", "ignore", "pipe"],
    env: {
      BELFRY_CONFIG: config,
      BELFRY_DATA_DIR: directory,
      BELFRY_LISTEN: "127.0.0.1:0",
      BELFRY_ADMIN_LISTEN: "127.0.0.1:0",
      BELFRY_API_KEY: apiKey,
      BELFRY_JWT_SECRET: jwtSecret,
      BELFRY_JWT_COOKIE: "session",
      BELFRY_ALLOWED_ORIGINS: "http://127.0.0.1:*",
      BELFRY_HEARTBEAT: heartbeat,
    },
  });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const exited = once(child, "exit");
  const log: string[] = [];
  const url = await new Promise<string>((resolve, reject) => {
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      if (line.includes('"msg":"listening"')) resolve(`http://${JSON.parse(line).address}`);
    });
    exited.then(() => reject(new Error(`the gateway stopped:\n${log.join("\n")}`)), reject);
  });

  async function call<T>(method: string, path: string, body?: object): Promise<T> {
    const headers = { Authorization: `Bearer ${apiKey}` };
    const reply = await fetch(`${url}/v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
    const text = await reply.text();
    assert.ok(reply.ok, text);
    return text ? JSON.parse(text) : (undefined as T);
  }

  return {
    url,
    call,
    /** Publishes in order. A string stands for an event with that title. */
    async publish(user: string, ...given: (string | object)[]) {
      const events = given.map((event) => ({
        type: "test",
        users: [user],
        ...(typeof event === "string" ? { title: event } : event),
      }));
      const { results } = await call<{ results: { error?: object }[] }>("POST", "events/batch", { events });
      for (const { error } of results) assert.equal(error, undefined);
    },
    inbox: (user: string, query = "") => call<Page>("GET", `inbox?user=${user}&limit=200${query}`),
    async connections(user: string) {
      return (await call<{ users: { connections: number }[] }>("GET", `presence?user=${user}`)).users[0]?.connections;
    },
    async stop() {
      kill();
      await exited;
      await rm(directory, { recursive: true });
      assert.doesNotMatch(log.join("\n"), defect);
    },
  };
}

export const invitation = {
  title: "Ben invited you to Design review",
  actor: { id: "ben", name: "Ben Okafor" },
  actions: [
    { id: "accept", label: "Accept", style: "primary", done: "Accepted" },
    { id: "decline", label: "Decline", done: "Declined" },
  ],
} as const;

export const numbered = (count: number) => Array.from({ length: count }, (_, index) => `item ${index + 1}`);
