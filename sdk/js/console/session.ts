import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Api, Schemas } from "./api.js";

export interface Session {
  api: Api;
  info: Schemas["KeyInfo"];
  can(scope: Schemas["Scope"]): boolean;
  /** Grows whenever what is shown should be read again. */
  revision: number;
  /** Reads again what is shown, and announces the change that was made, if any. */
  refresh(announcement?: string): void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("a view was rendered before signing in");
  return session;
}

/** The tenant that an address names, or else the app's default one, if it has one. */
export function useTenant(named: string | undefined): string | undefined {
  const { info } = useSession();
  return named ?? (info.require_tenant ? undefined : "default");
}
