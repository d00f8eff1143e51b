import { useLayoutEffect } from "preact/hooks";
import { gatewayUrl } from "../api.js";
import { useWork, valuesOf } from "../ui/dialog.js";
import { Loading, Problem } from "../ui/states.js";

interface SignInProps {
  /** The tab's last key is being checked. */
  resuming: boolean;
  problem?: string;
  onProblem(problem: string): void;
  onKey(key: string): Promise<void>;
}

/** The gateway marks the page when it runs as `belfry dev`. */
const inDev = "dev" in document.body.dataset;

export function SignIn({ resuming, problem, onProblem, onKey }: SignInProps) {
  const { busy, run } = useWork();
  useLayoutEffect(() => {
    document.title = "Sign in · Belfry console";
    document.querySelector<HTMLElement>(".primary[type=button], [name=key]")?.focus();
  }, [resuming]);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const key = valuesOf(event.currentTarget as HTMLFormElement)("key").trim();
    if (/^[ -~]+$/.test(key)) run(() => onKey(key));
    else onProblem(key ? "This has a character that no API key has. Copy the key again." : "Enter an API key.");
  }

  async function signInAsDeveloper() {
    try {
      const reply = await fetch(`${gatewayUrl}/dev/key`);
      await onKey(((await reply.json()) as { key: string }).key);
    } catch {
      onProblem("The gateway did not give out its key. Paste the one that belfry dev printed.");
    }
  }

  return (
    <main class="sign-in">
      <div class="card stack">
        <img src="icon.svg" alt="" />
        <h1>Belfry console</h1>
        {resuming ? (
          <Loading />
        ) : (
          <form class="stack" onSubmit={submit}>
            {inDev && (
              <>
                <button type="button" class="primary" aria-disabled={busy} onClick={() => run(signInAsDeveloper)}>
                  Use the development key
                </button>
                <p class="muted">
                  That is the key that <code>belfry dev</code> printed.
                </p>
              </>
            )}
            <label>
              API key <input name="key" type="password" autocomplete="off" aria-invalid={Boolean(problem)} />
            </label>
            {problem && <Problem error={new Error(problem)} />}
            <button type="submit" class={inDev ? undefined : "primary"} aria-disabled={busy}>
              Sign in
            </button>
            <p class="muted">You see the key's app, and can do what its scopes allow. Only this tab remembers it.</p>
          </form>
        )}
      </div>
    </main>
  );
}
