const framesKept = 200;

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

/** Adds one device of the user: a client with a connection of its own. */
export function addDevice({ name, transport, toasts, gateway, getToken }) {
  const device = document.importNode(document.getElementById("device").content.firstElementChild, true);
  const find = (selector) => device.querySelector(selector);
  const [offline, choice, status, log] = ["input", "select", ".status", ".frames"].map(find);
  device.ariaLabel = name;
  find("h2").textContent = name;
  find(".bell").toggleAttribute("no-toasts", !toasts);
  choice.value = transport;

  let client;
  const replaceClient = () => {
    client?.close();
    const fresh = new Belfry({
      url: gateway,
      getToken,
      transports: [choice.value],
      shareTabs: false,
      fetch: (...request) => (offline.checked ? Promise.reject(new Error("the device is offline")) : fetch(...request)),
    });
    client = fresh;
    fresh.on("frame", (frame) => logFrame(log, frame));
    fresh.subscribe(() => {
      status.textContent = status.dataset.status = client.getSnapshot().connection.status;
    });
    for (const inbox of device.querySelectorAll("belfry-inbox")) inbox.client = fresh;
    fresh.connect();
  };

  choice.onchange = replaceClient;
  offline.onchange = () => {
    offline.ariaChecked = choice.disabled = offline.checked;
    if (offline.checked) client.pause();
    else client.connect();
  };
  find(".clear").onclick = () => log.replaceChildren();
  // The links of made-up events lead nowhere.
  device.addEventListener("belfry-open", (open) => open.preventDefault());
  document.querySelector("main").append(device);
  replaceClient();
}
