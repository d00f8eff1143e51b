import { addDevice } from "./device.js";
import { setUpPublishing } from "./publish.js";

async function getJson(url) {
  const reply = await fetch(url);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

function offerCopies() {
  for (const button of document.querySelectorAll("[data-copies]")) {
    button.onclick = async () => {
      await navigator.clipboard.writeText(document.getElementById(button.dataset.copies).textContent);
      button.textContent = "Copied";
      setTimeout(() => {
        button.textContent = "Copy";
      }, 1500);
    };
  }
}

async function start() {
  const gateway = new URL(".", location.href).href;
  const tokenUrl = `${gateway}dev/token${location.search}`;
  const [{ tenant, user }, { key }] = await Promise.all([getJson(tokenUrl), getJson("dev/key")]);

  const fields = document.getElementById("identity").elements;
  fields.tenant.value = tenant;
  fields.user.value = user;
  document.getElementById("snippet").textContent =
    `<script src="${gateway}sdk/belfry.js"></script>\n<belfry-inbox token-url="${tokenUrl}"></belfry-inbox>`;
  offerCopies();
  setUpPublishing({ gateway, key, tenant, user });

  const getToken = async () => (await getJson(tokenUrl)).token;
  addDevice({ name: "Laptop", transport: "websocket", toasts: true, gateway, getToken });
  addDevice({ name: "Phone", transport: "sse", toasts: false, gateway, getToken });
}

start().catch((error) => {
  Object.assign(document.getElementById("problem"), { hidden: false, textContent: error.message });
});
