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
  /** More settings, or other values for the usual ones. */
  env?: Record<string, string>;
}

const categories = {
  comments: { label: "Comments" },
  invitations: { label: "Invitations" },
  mentions: { label: "Mentions" },
  security: { label: "Security alerts", required: true },
};

const defect = /WARNING: DATA RACE|recovered from a panic|^panic: |^fatal error: /m;

/** Starts the binary. Ending it fails if it has logged a data race or a panic. */
async function launch(command: string, directory: string, env: Record<string, string>) {
  const child = spawn(binary, [command], { cwd: directory, stdio: ["ignore", "ignore", "pipe"], env });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const exited = once(child, "exit");
  const log: string[] = [];
  const address = await new Promise<string>((resolve, reject) => {
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      if (line.includes('"msg":"listening"')) resolve(JSON.parse(line).address);
    });
    exited.then(() => reject(new Error(`the gateway stopped:\n${log.join("\n")}`)), reject);
  });
  async function end(): Promise<void> {
    kill();
    await exited;
    assert.doesNotMatch(log.join("\n"), defect);
  }
  return { address, end };
}

/** Runs a real single-node gateway on a free port. */
export async function startGateway({ command = "serve", heartbeat = "25s", env }: GatewayOptions = {}) {
  const directory = await mkdtemp(join(tmpdir(), "belfry-sdk-"));
  const config = join(directory, "belfry.yaml");
  await writeFile(config, JSON.stringify({ apps: { default: { categories } } }));
  const settings = {
    BELFRY_CONFIG: config,
    BELFRY_DATA_DIR: directory,
    BELFRY_LISTEN: "127.0.0.1:0",
    BELFRY_ADMIN_LISTEN: "127.0.0.1:0",
    BELFRY_API_KEY: apiKey,
    BELFRY_JWT_SECRET: jwtSecret,
    BELFRY_JWT_COOKIE: "session",
    BELFRY_ALLOWED_ORIGINS: "http://127.0.0.1:*",
    BELFRY_HEARTBEAT: heartbeat,
    ...env,
  };
  let running = await launch(command, directory, settings);
  const url = `http://${running.address}`;

  async function text(method: string, path: string, body?: object): Promise<string> {
    const headers = { Authorization: `Bearer ${settings.BELFRY_API_KEY}` };
    const reply = await fetch(`${url}/v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
    const answer = await reply.text();
    assert.ok(reply.ok, answer);
    return answer;
  }

  async function call<T>(method: string, path: string, body?: object): Promise<T> {
    const answer = await text(method, path, body);
    return answer ? JSON.parse(answer) : (undefined as T);
  }

  return {
    url,
    text,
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
    /** Starts it again at the same address, with its data, and with some settings changed. */
    async restart(changed: Record<string, string>) {
      await running.end();
      running = await launch(command, directory, Object.assign(settings, changed, { BELFRY_LISTEN: running.address }));
    },
    stop: () => running.end().finally(() => rm(directory, { recursive: true })),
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
