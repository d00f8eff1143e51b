// Firefox under Marionette, its own automation protocol. Unlike WebDriver BiDi, that reaches the browser's
// windows as well as its pages, which is where a notification is shown and clicked.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findBrowser } from "./browser.js";
import { eventually, patience } from "./eventually.js";

export const findFirefox = () => findBrowser("BELFRY_TEST_FIREFOX_BIN", ["firefox-esr", "firefox"], ["Firefox"]);

/** With no name resolved and no proxy, Firefox reaches only the addresses that a test gives it. */
export const offlinePrefs = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "dom.push.connection.enabled": false,
};

const pushPrefs = (serverUrl: string) => ({
  "dom.push.connection.enabled": true,
  "dom.push.serverURL": serverUrl,
  "dom.push.testing.allowInsecureServerURL": true,
  "dom.push.testing.ignorePermission": true,
  "permissions.default.desktop-notification": 1,
  "network.manage-offline-status": false,
  // Firefox draws each notification in a window of its own, which stays until it is closed.
  "alerts.useSystemBackend": false,
  "alerts.disableSlidingEffect": true,
  // Under automation, Firefox would only pretend to bring a tab to the front.
  "focusmanager.testmode": false,
});

/** Sends commands, each as its length, a colon and `[0, id, name, parameters]`. */
async function connectMarionette(port: number) {
  const socket = connect(port, "127.0.0.1");
  const waiting = new Map<number, (error: { message: string } | null, result?: unknown) => void>();
  let unread = Buffer.alloc(0);
  let lastId = 0;
  socket.on("data", (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    for (let colon = unread.indexOf(":"); colon > 0; colon = unread.indexOf(":")) {
      const end = colon + 1 + Number(unread.toString("utf8", 0, colon));
      if (unread.length < end) return;
      const message = JSON.parse(unread.toString("utf8", colon + 1, end));
      unread = unread.subarray(end);
      if (Array.isArray(message)) waiting.get(message[1])?.(message[2], message[3]);
    }
  });
  socket.on("error", () => {});
  socket.on("close", () => {
    for (const settle of waiting.values()) settle({ message: "Firefox has ended" });
  });
  await once(socket, "data");
  return <Result>(name: string, parameters: object = {}) =>
    new Promise<Result>((resolve, reject) => {
      const text = JSON.stringify([0, ++lastId, name, parameters]);
      waiting.set(lastId, (error, result) => (error ? reject(new Error(error.message)) : resolve(result as Result)));
      socket.write(`${Buffer.byteLength(text)}:${text}`);
    });
}

const alerts = `[...Services.wm.getEnumerator("alert:alert")]`;

/** Starts a Firefox whose push service is the one at `pushServerUrl`, and which allows notifications. */
export async function launchFirefox(pushServerUrl: string) {
  const profile = await mkdtemp(join(tmpdir(), "belfry-firefox-"));
  const prefs = Object.entries({ ...offlinePrefs, ...pushPrefs(pushServerUrl), "marionette.port": 0 });
  const lines = prefs.map((pref) => `user_pref(${JSON.stringify(pref).slice(1, -1)});\n`);
  await writeFile(join(profile, "user.js"), lines.join(""));
  const flags = ["--headless", "--no-remote", "--marionette", "--remote-allow-system-access", "--profile", profile];
  const child = spawn(findFirefox(), flags, { stdio: "ignore" });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const exited = once(child, "exit");

  const port = async () => Number(await readFile(join(profile, "MarionetteActivePort"), "utf8"));
  await eventually(async () => (await port()) > 0, true);
  const command = await connectMarionette(await port());
  await command("WebDriver:NewSession", { timeouts: { script: patience } });

  async function run<Result>(context: "content" | "chrome", expression: string): Promise<Result> {
    await command("Marionette:SetContext", { value: context });
    // Without a sandbox, the script sees the page's own globals.
    const script = `return (async () => ${expression})()`;
    return (await command<{ value: Result }>("WebDriver:ExecuteScript", { script, args: [] })).value;
  }

  return {
    /** Loads a page in the first tab. */
    async goto(url: string) {
      await command("Marionette:SetContext", { value: "content" });
      await command("WebDriver:Navigate", { url });
    },
    evaluate: <Result>(expression: string) => run<Result>("content", expression),
    /** The title and text of each notification on the screen. */
    notifications: () =>
      run<string[]>(
        "chrome",
        `${alerts}.map(({ document }) => {
          const title = document.getElementById("alertTitleLabel");
          return (title.getAttribute("value") ?? title.textContent) + ": " + document.getElementById("alertTextLabel").textContent;
        })`,
      ),
    clickNotification: () => run("chrome", `${alerts}[0].document.getElementById("alertBox").click()`),
    /** The address of each tab, with a star before the one in front. */
    tabs: () =>
      run<string[]>(
        "chrome",
        `gBrowser.tabs.map((tab) => (tab.selected ? "*" : "") + tab.linkedBrowser.currentURI.spec)`,
      ),
    showFirstTab: () => run("chrome", "void gBrowser.selectTabAtIndex(0)"),
    closeOtherTabs: () => run("chrome", "gBrowser.tabs.slice(1).forEach((tab) => gBrowser.removeTab(tab))"),
    async stop() {
      kill();
      await exited;
      await rm(profile, { recursive: true, maxRetries: 10 });
    },
  };
}
