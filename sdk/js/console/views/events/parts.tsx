import type { Schemas } from "../../api.js";
import { label, plural } from "../../format.js";
import { Badge, type Tone } from "../../ui/parts.js";

/** Which event it is. It serves as the query of the event's routes, and as its page's address. */
export type Which = { tenant: string; id: string };

const tones: Record<Schemas["EventStatus"], Tone> = {
  stored: "good",
  sent: "good",
  scheduled: "accent",
  queued: "warn",
  retracted: "bad",
};

export const Status = ({ status }: { status: Schemas["EventStatus"] }) => (
  <Badge tone={tones[status]}>{label(status)}</Badge>
);

export function audienceOf({
  topic,
  everyone,
  users,
  more_users,
  recipients,
}: Schemas["StoredEvent"]): string | undefined {
  if (topic) return `Topic ${topic}`;
  if (everyone) return "Everyone";
  const count = recipients + (users?.length ?? 0);
  return count ? `${more_users ? "Over " : ""}${plural(count, "user")}` : undefined;
}
