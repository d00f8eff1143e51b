import { getJson } from "./http.js";

const framesKept = 200;

/** Keeps the digits of a number that JavaScript would round or write otherwise. */
const keepDigits = (_name, value, context) =>
  typeof value === "number" && context && context.source !== `${value}` ? JSON.rawJSON(context.source) : value;

function logFrame(log, frame) {
  const line = document.createElement("li");
  const details = line.appendChild(document.createElement("details"));
  const summary = details.appendChild(document.createElement("summary"));
  const { kind, cursor: _cursor, ...rest } = frame;
  summary.appendChild(document.createElement("b")).textContent = kind;
  summary.append(Object.keys(rest).length ? JSON.stringify(rest) : "");
  details.appendChild(document.createElement("pre")).textContent = JSON.stringify(frame, null, 2);
  line.dataset.kind = kind;
  log.prepend(line);
  log.children[framesKept]?.remove();
}

/** Adds one device of the user: a client with a connection of its own. Returns the function that signs it in. */
export function addDevice({ name, transport, gateway, tabs }) {
  const device = document.importNode(document.getElementById("device").content.firstElementChild, true);
  const find = (selector) => device.querySelector(selector);
  const [offline, choice, status, log] = ["input", "select", ".status", ".frames"].map(find);
  device.ariaLabel = name;
  find("h2").textContent = name;
  choice.value = transport;

  let client;
  let tokenUrl;
  const replaceClient = () => {
    if (!tokenUrl) return;
    client?.close();
    const fresh = new Belfry({
      url: gateway,
      getToken: async () => (await getJson(tokenUrl)).token,
      reviver: keepDigits,
      transports: [choice.value],
      shareTabs: false,
      fetch: (...request) => (offline.checked ? Promise.reject(new Error("the device is offline")) : fetch(...request)),
    });
    client = fresh;
    fresh.on("frame", (frame) => logFrame(log, frame));
    fresh.subscribe(() => {
      status.textContent = status.dataset.status = client.getSnapshot().connection.status;
    });
    for (const inbox of device.querySelectorAll("belfry-inbox")) Object.assign(inbox, { client: fresh, tabs });
    fresh.connect();
    if (offline.checked) fresh.pause();
  };

  choice.onchange = replaceClient;
  offline.onchange = () => {
    offline.ariaChecked = choice.disabled = offline.checked;
    if (offline.checked) client?.pause();
    else client?.connect();
  };
  find(".clear").onclick = () => log.replaceChildren();
  // The links of made-up events lead nowhere.
  for (const type of ["belfry-open", "belfry-choose"]) device.addEventListener(type, (event) => event.preventDefault());
  document.querySelector("main").append(device);
  return (url) => {
    tokenUrl = url;
    log.replaceChildren();
    replaceClient();
  };
}
