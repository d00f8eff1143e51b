import { createECDH, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { type WebSocket, WebSocketServer } from "ws";

/** The settings that give a gateway a new key, and let it push to this machine and nowhere else. */
export function pushSettings(): Record<string, string> {
  const pair = createECDH("prime256v1");
  pair.generateKeys();
  return {
    // The scalar comes without its leading zeros.
    BELFRY_PUSH_PRIVATE_KEY: Buffer.from(pair.getPrivateKey("hex").padStart(64, "0"), "hex").toString("base64url"),
    BELFRY_PUSH_SUBJECT: "mailto:push@example.com",
    BELFRY_PUSH_ALLOWED_ORIGINS: "http://127.0.0.1:*",
  };
}

/**
 * A push service on loopback. It takes messages from a gateway as RFC 8030 says, and hands them, still
 * encrypted, to one Firefox in the protocol of Mozilla's service.
 */
export async function startPushService() {
  /** The server's key of each subscription that stands. */
  const channels = new Map<string, string>();
  /** The status that each message was answered with. */
  const answers: number[] = [];
  let firefox: WebSocket | undefined;
  const tell = (message: object) => firefox?.send(JSON.stringify(message));

  const server = createServer(async (request, reply) => {
    const channelID = request.url?.slice(1) ?? "";
    const data = (await buffer(request)).toString("base64url");
    const key = channels.get(channelID);
    let status = 410;
    if (key) status = request.headers.authorization?.includes(`k=${key}`) ? 201 : 403;
    if (status === 201) {
      const headers = { encoding: request.headers["content-encoding"] };
      tell({ messageType: "notification", channelID, version: randomUUID(), data, headers });
    }
    answers.push(status);
    reply.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  const sockets = new WebSocketServer({ server }).on("connection", (socket) => {
    firefox = socket.on("error", () => {});
    socket.on("message", (text) => {
      const { messageType, channelID, key, uaid = randomUUID().replaceAll("-", "") } = JSON.parse(`${text}`);
      if (messageType === "hello") tell({ messageType, status: 200, uaid, use_webpush: true });
      if (messageType === "register") {
        channels.set(channelID, key.replaceAll("=", ""));
        tell({ messageType, status: 200, channelID, pushEndpoint: `http://${host}/${channelID}` });
      }
      if (messageType === "unregister") {
        channels.delete(channelID);
        tell({ messageType, status: 200, channelID });
      }
    });
  });

  function stop(): void {
    for (const socket of sockets.clients) socket.terminate();
    server.close();
    server.closeAllConnections();
  }
  return { socketUrl: `ws://${host}/`, channels, answers, stop };
}
