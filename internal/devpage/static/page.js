const status = document.getElementById("status");
const list = document.getElementById("notifications");
let cursor = "0";

function show(item) {
  const row = document.createElement("li");
  row.dataset.id = item.id;
  for (const [tag, text] of [
    ["strong", item.title],
    ["span", item.body],
    ["small", item.type],
  ]) {
    row.appendChild(document.createElement(tag)).textContent = text ?? "";
  }
  list.prepend(row);
}

async function connect() {
  const reply = await fetch(`dev/token${location.search}`);
  if (!reply.ok) throw new Error(await reply.text());
  const { token, tenant, user } = await reply.json();
  const stream = new EventSource(`v1/sse?${new URLSearchParams({ token, cursor })}`);
  stream.onmessage = (message) => {
    const frame = JSON.parse(message.data);
    cursor = frame.cursor ?? cursor;
    if (frame.kind === "synced") status.textContent = `Listening as user ${user} of tenant ${tenant}.`;
    if (frame.kind === "notification") show(frame.item);
    if (frame.kind === "live") show(frame.event);
    if (frame.kind === "reset") list.replaceChildren();
  };
  // Reconnecting by hand gets a fresh token.
  stream.onerror = () => {
    stream.close();
    retry("The connection was lost.");
  };
}

function retry(cause) {
  status.textContent = `${cause} Trying again…`;
  setTimeout(start, 1000);
}

function start() {
  connect().catch((error) => retry(error.message));
}

start();
