import { useEffect, useRef, useState } from "preact/hooks";
import { fetchToken, type Identity, queryOf } from "./gateway.js";

const asked = new URLSearchParams(location.search);

export const firstIdentity: Identity = { tenant: asked.get("tenant") || "default", user: asked.get("user") || "demo" };

/** Whose inbox the form names, and whose the devices show: the last one that the gateway accepted. */
export function useIdentity() {
  const typed = useRef(firstIdentity);
  const [shown, setShown] = useState<Identity>();
  const [problem, setProblem] = useState("");

  /** Makes the devices show the user whom the form names, or throws what is wrong with that name. */
  async function follow(): Promise<Identity> {
    const identity = typed.current;
    try {
      for (const [name, value] of Object.entries(identity)) if (!value) throw new Error(`Enter a ${name}.`);
      await fetchToken(identity);
    } catch (error) {
      if (identity === typed.current) setProblem((error as Error).message);
      throw error;
    }
    // The form may have changed again meanwhile.
    if (identity === typed.current) {
      setProblem("");
      setShown((before) => (before && queryOf(before) === queryOf(identity) ? before : identity));
      history.replaceState(null, "", queryOf(identity));
    }
    return identity;
  }

  return { typed, shown, problem, follow };
}

interface FormProps {
  problem: string;
  onType(change: Partial<Identity>): void;
  follow(): Promise<unknown>;
}

export function IdentityForm({ problem, onType, follow }: FormProps) {
  const apply = (event?: Event) => {
    event?.preventDefault();
    // The failure is on show beside the form.
    follow().catch(() => {});
  };
  useEffect(apply, []);
  const field = (name: keyof Identity) => ({
    name,
    defaultValue: firstIdentity[name],
    required: true,
    onInput: ({ currentTarget }: { currentTarget: HTMLInputElement }) => onType({ [name]: currentTarget.value.trim() }),
  });
  return (
    <form class="identity" noValidate onChange={apply} onSubmit={apply}>
      <p id="problem" role="alert">
        {problem}
      </p>
      <label>
        Tenant <input {...field("tenant")} />
      </label>
      <label>
        User <input {...field("user")} />
      </label>
      <button type="submit">Switch</button>
    </form>
  );
}
