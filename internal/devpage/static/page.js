import { addDevice } from "./device.js";
import { offerExamples } from "./examples.js";
import { setUpIdentity } from "./identity.js";
import { setUpPublishing } from "./publish.js";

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

const gateway = new URL(".", location.href).href;
const tabs = [
  { label: "Mentions", category: "mentions" },
  { label: "Comments", category: "comments" },
];
const devices = [
  addDevice({ name: "Laptop", transport: "websocket", gateway }),
  addDevice({ name: "Phone", transport: "sse", gateway, tabs }),
];
const currentIdentity = setUpIdentity(gateway, ({ tokenUrl }) => {
  document.getElementById("snippet").textContent =
    `<script src="${gateway}sdk/belfry.js"></script>\n<belfry-inbox token-url="${tokenUrl}"></belfry-inbox>`;
  for (const signIn of devices) signIn(tokenUrl);
});
setUpPublishing(gateway, currentIdentity);
offerExamples();
offerCopies();
