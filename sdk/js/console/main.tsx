import "./styles/base.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/views.css";
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Api, gatewayUrl, isRefusal, type Schemas } from "./api.js";
import { Shell } from "./shell.js";
import { SignIn } from "./views/sign-in.js";

/** The key is kept for the tab alone, so that it outlives a reload and nothing more. */
const keySlot = `belfry-console ${gatewayUrl}`;

function Console() {
  const [signedIn, setSignedIn] = useState<{ api: Api; info: Schemas["KeyInfo"] }>();
  const [resuming, setResuming] = useState(sessionStorage.getItem(keySlot));
  const [problem, setProblem] = useState<string>();

  function signOut(reason?: string) {
    sessionStorage.removeItem(keySlot);
    setSignedIn(undefined);
    setProblem(reason);
  }

  async function signIn(key: string) {
    setProblem(undefined);
    try {
      const info = await new Api(key).get("key");
      sessionStorage.setItem(keySlot, key);
      setSignedIn({ info, api: new Api(key, () => signOut("The gateway no longer accepts your key. Sign in again.")) });
    } catch (error) {
      if (isRefusal(error, "api_key_invalid")) signOut("No app has this API key.");
      else setProblem((error as Error).message);
    }
  }

  useEffect(() => {
    if (resuming) signIn(resuming).then(() => setResuming(null));
  }, []);

  if (signedIn) return <Shell {...signedIn} onSignOut={() => signOut()} />;
  return <SignIn resuming={Boolean(resuming)} problem={problem} onProblem={setProblem} onKey={signIn} />;
}

render(<Console />, document.getElementById("console") as HTMLElement);
