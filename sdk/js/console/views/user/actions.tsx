import { useSession } from "../../session.js";
import { Action, type Values } from "../../ui/dialog.js";
import type { Whose } from "./whose.js";

const exportTimeLimit = 5 * 60_000;
const erasePause = 1000;
const eraseCalls = 30;

export function Export({ whose }: { whose: Whose }) {
  const { api } = useSession();
  async function download() {
    const { text } = await api.send("GET", "users/export", {
      query: whose,
      signal: AbortSignal.timeout(exportTimeLimit),
    });
    const lastLine = text.trimEnd().split("\n").at(-1) ?? "";
    if (!/^\{"kind":\s*"end".*\}$/.test(lastLine)) throw new Error("The export was cut short. Try again.");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "application/x-ndjson" }));
    link.download = `${whose.tenant}-${whose.user}.jsonl`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    return "The export is in your downloads.";
  }
  return (
    <Action label="Export" title={`Export ${whose.user}?`} confirm="Download" perform={download}>
      <p>The file has all that Belfry holds about this user, as JSON Lines. It is personal data.</p>
    </Action>
  );
}

export function Disconnect({ whose }: { whose: Whose }) {
  const { api } = useSession();
  async function disconnect(values: Values) {
    const revoke = Boolean(values("revoke"));
    await api.send("POST", "users/disconnect", { query: whose, body: JSON.stringify({ revoke }) });
    return revoke ? "The user was disconnected, and their tokens were revoked." : "The user was disconnected.";
  }
  return (
    <Action label="Disconnect" title={`Disconnect ${whose.user}?`} confirm="Disconnect" perform={disconnect}>
      <p>Their connections close on every device. Their inbox stays.</p>
      <label class="check">
        <input type="checkbox" name="revoke" /> Also revoke every token issued so far
      </label>
    </Action>
  );
}

export function Erase({ whose }: { whose: Whose }) {
  const { api } = useSession();
  async function erase(values: Values) {
    if (values("name").trim() !== whose.user.trim()) throw new Error(`Type ${whose.user} to erase this user.`);
    for (let calls = 0; calls < eraseCalls; calls++) {
      const { status } = await api.send("DELETE", "users", { query: whose });
      if (status === 204) return "The user was erased.";
      await new Promise((resume) => setTimeout(resume, erasePause));
    }
    throw new Error("The erasure is still under way. Confirm again to see it finish.");
  }
  return (
    <Action label="Erase" title={`Erase ${whose.user}?`} confirm="Erase for good" danger perform={erase}>
      <p>
        This removes their notifications, history, preferences, topics and profile from the tenant {whose.tenant}, with
        the dead letters that name them. It cannot be undone.
      </p>
      <label>
        Type the user's id <input name="name" autocomplete="off" autocapitalize="none" spellcheck={false} />
      </label>
    </Action>
  );
}
