import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { startSite } from "./servers.js";

/** Runs a real Redis that keeps nothing on disk. */
export async function startRedis() {
  // Redis takes port 0 to mean no TCP, so another server finds a free one.
  const finder = await startSite();
  const { port } = new URL(finder.origin);
  finder.stop();
  const binary = process.env.BELFRY_TEST_REDIS_BIN || "redis-server";
  const child = spawn(binary, ["--bind", "127.0.0.1", "--port", port, "--save", ""], {
    cwd: tmpdir(),
    stdio: ["ignore", "pipe", "inherit"],
  });
  const stop = () => child.kill("SIGKILL");
  process.once("exit", stop);
  await new Promise<void>((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => line.includes("Ready to accept") && resolve());
    child.on("error", (cause) =>
      reject(new Error("redis-server is missing: run `make tools`, or set BELFRY_TEST_REDIS_BIN", { cause })),
    );
    child.on("exit", () => reject(new Error("Redis stopped")));
  });

  async function command(...words: string[]): Promise<void> {
    const socket = connect(Number(port), "127.0.0.1");
    socket.write(`*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join("")}`);
    const reply = String(await once(socket, "data"));
    socket.destroy();
    if (reply.startsWith("-")) throw new Error(reply);
  }
  return { url: `redis://127.0.0.1:${port}`, command, stop };
}
