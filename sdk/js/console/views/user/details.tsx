import type { Schemas } from "../../api.js";
import { channelNames, number, plural } from "../../format.js";
import { useGet, usePages } from "../../load.js";
import { Card } from "../../ui/page.js";
import { Badge, Facts } from "../../ui/parts.js";
import { Loaded, Paged } from "../../ui/states.js";
import type { Whose } from "./whose.js";

export function Summary({ whose }: { whose: Whose }) {
  const inbox = useGet("inbox", { ...whose, peek: true, limit: 1 });
  const presence = useGet("presence", whose);
  return (
    <Card title="Right now">
      <Loaded load={presence}>
        {({ users: [own] }) => (
          <Facts
            of={{
              Connections: own?.online ? (
                <Badge tone="good">{plural(own.connections, "connection")}</Badge>
              ) : (
                <Badge>Offline</Badge>
              ),
            }}
          />
        )}
      </Loaded>
      <Loaded load={inbox}>
        {({ cursor, counts }) => (
          <Facts
            of={{
              Inbox: cursor
                ? `${number(counts.unread)} unread, ${number(counts.unseen)} unseen`
                : "None, so events to everyone pass this user by.",
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Profile({ whose }: { whose: Whose }) {
  const profile = useGet("users/profile", whose);
  return (
    <Card title="Profile">
      <Loaded load={profile}>
        {({ name, email }) => <Facts of={{ Name: name, "E-mail": email ?? "No address" }} />}
      </Loaded>
    </Card>
  );
}

export function Preferences({ whose }: { whose: Whose }) {
  const preferences = useGet("inbox/preferences", whose);
  return (
    <Card title="Preferences">
      <Loaded load={preferences}>{(chosen) => <Choices {...chosen} />}</Loaded>
    </Card>
  );
}

function Choices({ categories, topics, available, quiet_hours, time_zone = "UTC" }: Schemas["PreferencesResult"]) {
  const declared = new Map(Object.entries(available));
  const choices = [
    ...Object.entries(categories).map(([name, switches]) => ({
      name: name === "*" ? "Any other category" : (declared.get(name)?.label ?? name),
      switches,
      ignored: declared.get(name)?.required,
    })),
    ...Object.entries(topics).map(([name, switches]) => ({ name: `Topic ${name}`, switches, ignored: false })),
  ];
  if (!choices.length && !quiet_hours) return <p class="muted">Nothing is turned off.</p>;
  return (
    <>
      {choices.map(({ name, switches, ignored }) => (
        <div key={name} class="row-head">
          <span>{name}</span>
          <span class="badges">
            {Object.entries(switches).map(([channel, on]) => (
              <Badge key={channel} tone={on ? "good" : "warn"}>
                {channelNames[channel] ?? channel} {on ? "on" : "off"}
              </Badge>
            ))}
            {ignored && <Badge>Required, so sent anyway</Badge>}
          </span>
        </div>
      ))}
      {quiet_hours && <Facts of={{ "Quiet hours": `${quiet_hours.from} to ${quiet_hours.to}, ${time_zone}` }} />}
    </>
  );
}

export function Topics({ whose }: { whose: Whose }) {
  const topics = usePages("users/topics", whose, (page) => page.topics);
  return (
    <Card title="Topics">
      <Paged pages={topics} empty={<p class="muted">A member of none.</p>}>
        {(names) => (
          <ul class="badges">
            {names.map((name) => (
              <li key={name}>
                <Badge>{name}</Badge>
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </Card>
  );
}
