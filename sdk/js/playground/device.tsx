import { h } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { indented, parseExact } from "../console/json.js";
import type { TabsOption } from "../src/element/index.js";
import type * as sdk from "../src/index.js";
import { fetchToken, gateway, type Identity } from "./gateway.js";

/** The page loads the SDK from the gateway, as any site would. */
const { Belfry } = globalThis as unknown as typeof sdk;

export const pushWorker = "dev/static/worker.js";

const framesKept = 200;

const keepDigits = (_name: string, value: unknown, context?: { source: string }) =>
  typeof value === "number" && context ? parseExact(context.source) : value;

/** The links of made-up events lead nowhere. */
const stay = (event: Event) => event.preventDefault();

interface DeviceProps {
  name: string;
  identity?: Identity;
  firstTransport: sdk.Transport;
  tabs?: TabsOption;
  onClient?(client: sdk.Belfry): void;
}

/** One device of the user: a client with a connection of its own. */
export function Device({ name, identity, firstTransport, tabs, onClient }: DeviceProps) {
  const [transport, setTransport] = useState(firstTransport);
  const [client, setClient] = useState<sdk.Belfry>();
  const [status, setStatus] = useState("");
  const [frames, setFrames] = useState<{ key: number; frame: sdk.Frame }[]>([]);
  const [offline, setOffline] = useState(false);
  const cutOff = useRef(false);

  useEffect(() => setFrames([]), [identity]);
  useEffect(() => {
    if (!identity) return;
    const fresh = new Belfry({
      url: gateway,
      getToken: () => fetchToken(identity),
      reviver: keepDigits,
      transports: [transport],
      shareTabs: false,
      fetch: (...request) => (cutOff.current ? Promise.reject(new Error("the device is offline")) : fetch(...request)),
    });
    fresh.on("frame", (frame) =>
      setFrames((before) => [{ key: (before[0]?.key ?? 0) + 1, frame }, ...before].slice(0, framesKept)),
    );
    const unsubscribe = fresh.subscribe(() => setStatus(fresh.getSnapshot().connection.status));
    fresh.connect();
    if (cutOff.current) fresh.pause();
    setClient(fresh);
    onClient?.(fresh);
    return () => {
      unsubscribe();
      fresh.close();
    };
  }, [identity, transport]);

  function goOffline(wanted: boolean) {
    cutOff.current = wanted;
    setOffline(wanted);
    if (wanted) client?.pause();
    else client?.connect();
  }

  const inbox = (attributes: object) =>
    h("belfry-inbox", {
      client,
      tabs,
      "push-worker": pushWorker,
      "onbelfry-open": stay,
      "onbelfry-choose": stay,
      ...attributes,
    });
  return (
    <section class="column device" aria-label={name}>
      <div class="card screen">
        <div class="bar">
          <h2>{name}</h2>
          <span class="status" role="status" data-status={status}>
            {status}
          </span>
          {inbox({ class: "bell" })}
        </div>
        {inbox({ inline: "", "no-toasts": "" })}
        <div class="bar controls">
          <label class="switch">
            <input
              type="checkbox"
              role="switch"
              aria-checked={offline}
              onChange={({ currentTarget }) => goOffline(currentTarget.checked)}
            />
            Go offline
          </label>
          <select
            aria-label="Transport"
            value={transport}
            disabled={offline}
            onChange={({ currentTarget }) => setTransport(currentTarget.value as sdk.Transport)}
          >
            <option value="websocket">WebSocket</option>
            <option value="sse">SSE</option>
            <option value="poll">Long poll</option>
          </select>
        </div>
      </div>
      <div class="card">
        <div class="heading">
          <h2>Raw frames</h2>
          <button type="button" class="small" onClick={() => setFrames([])}>
            Clear
          </button>
        </div>
        <ol class="frames">
          {frames.map(({ key, frame }) => (
            <RawFrame key={key} frame={frame} />
          ))}
        </ol>
      </div>
    </section>
  );
}

function RawFrame({ frame }: { frame: sdk.Frame }) {
  const { kind, cursor: _cursor, ...rest } = frame as sdk.Frame & { cursor?: string };
  return (
    <li data-kind={kind}>
      <details>
        <summary>
          <b>{kind}</b>
          {Object.keys(rest).length > 0 && JSON.stringify(rest)}
        </summary>
        <pre>{indented(frame)}</pre>
      </details>
    </li>
  );
}
