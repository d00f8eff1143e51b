import { useEffect, useState } from "preact/hooks";
import type { Belfry, PushState } from "../src/index.js";
import { pushWorker } from "./device.js";

const explanations = {
  on: "Push is on in this browser.",
  off: "",
  denied: "This browser blocks the page's notifications.",
  unsupported: "This browser has no Web Push.",
};

/** Saves a newcomer the search for the switch in a device's preferences. */
export function PushButton({ client }: { client?: Belfry }) {
  const [state, setState] = useState<PushState>("off");
  const [problem, setProblem] = useState("");
  const refresh = () => client?.getPushState().then(setState, (error) => setProblem(error.message));
  useEffect(() => void refresh(), [client]);

  async function toggle() {
    setProblem("");
    const change = state === "on" ? client?.disablePush() : client?.enablePush({ worker: pushWorker });
    await change?.catch((error) => setProblem(error.message));
    await refresh();
  }

  return (
    <p class="push" role="status">
      {(state === "on" || state === "off") && (
        <button type="button" class="small" onClick={toggle}>
          {state === "on" ? "Turn off push" : "Turn on push"}
        </button>
      )}
      {explanations[state] || problem}
    </p>
  );
}
