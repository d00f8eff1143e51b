import { useEffect } from "preact/hooks";
import { href } from "../address.js";
import type { Schemas } from "../api.js";
import { capped, channelNames, duration, label, number, plural } from "../format.js";
import { useGet } from "../load.js";
import { Chart } from "../ui/chart.js";
import { Card, Page } from "../ui/page.js";
import { Badge, Figure, Table, Time } from "../ui/parts.js";
import { Empty, Loaded } from "../ui/states.js";

const refreshTime = 10_000;
/** Work is normally taken up within this many seconds of being due. */
const lateAfter = 30;

export function Overview() {
  const stats = useGet("stats");
  useEffect(() => {
    if (stats.busy) return;
    const timer = setInterval(() => document.hidden || stats.reload(), refreshTime);
    return () => clearInterval(timer);
  }, [stats.busy]);

  const about = stats.data && (
    <>
      {plural(stats.data.replicas, "replica")}, as of <Time at={stats.data.at} beside={new Date().toISOString()} />
    </>
  );
  return (
    <Page title="Overview" about={about ?? "All tenants, across replicas"}>
      <Loaded load={stats}>
        {(stats) => (
          <>
            <Figures {...stats} />
            <div class="halves">
              <Chart
                title="Events a minute"
                noun="event"
                shape="bars"
                points={stats.minutes.map(({ at, events }) => ({ at, value: events }))}
              />
              <Chart
                title="Connections"
                noun="connection"
                shape="area"
                points={stats.minutes.map(({ at, connections }) => ({ at, value: connections }))}
              />
            </div>
            <Sources sources={stats.sources} />
            <div class="halves">
              <Backlogs backlogs={stats.backlogs} />
              <Channels channels={stats.channels} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Figures({ minutes, connections, backlogs, dead_letters }: Schemas["Stats"]) {
  const { websocket, sse, poll } = connections;
  return (
    <dl class="figures">
      <Figure name="Events in the last hour" value={number(minutes.reduce((sum, { events }) => sum + events, 0))}>
        {number(minutes.at(-1)?.events ?? 0)} in this minute
      </Figure>
      <Figure name="Open connections" value={number(websocket + sse + poll)}>
        {number(websocket)} WebSocket, {number(sse)} SSE, {number(poll)} poll
      </Figure>
      <Figure
        name="Scheduled, in all tenants"
        value={capped(backlogs.find(({ name }) => name === "scheduled")?.waiting ?? 0)}
      >
        <a href={href("scheduled")}>See the schedule</a>
      </Figure>
      <Figure
        name="Dead letters"
        value={<span class={dead_letters ? "danger" : undefined}>{capped(dead_letters)}</span>}
      >
        {dead_letters ? <a href={href("dead-letters")}>Review them</a> : "Nothing to review"}
      </Figure>
    </dl>
  );
}

function Sources({ sources }: { sources: Schemas["SourceStats"][] }) {
  return (
    <Card title="Sources">
      {sources.length ? (
        <Table
          rows={sources}
          columns={{
            Source: ({ name }) => name,
            Kind: ({ kind }) => kind,
            State: ({ up }) => <Badge tone={up ? "good" : "bad"}>{up ? "Up" : "Down"}</Badge>,
            Readers: ({ readers }) => number(readers),
            Waiting: ({ lag }) => number(lag),
            Oldest: ({ lag, oldest_seconds }) => (lag ? duration(oldest_seconds) : "–"),
          }}
        />
      ) : (
        <Empty title="No sources">This app's events come over HTTP.</Empty>
      )}
    </Card>
  );
}

function Pace({ waiting, overdue_seconds }: Schemas["Backlog"]) {
  if (overdue_seconds > lateAfter) return <Badge tone="bad">{duration(overdue_seconds)} behind</Badge>;

  return waiting ? <Badge tone="good">On time</Badge> : <Badge>Idle</Badge>;
}

const backlogColumns = { Waiting: ({ waiting }: Schemas["Backlog"]) => capped(waiting), State: Pace };

function Backlogs({ backlogs }: { backlogs: Schemas["Backlog"][] }) {
  return (
    <Card title="Backlogs">
      {backlogs.length ? (
        <Table rows={backlogs} columns={{ Work: ({ name }) => label(name), ...backlogColumns }} />
      ) : (
        <Empty title="No work is waiting" />
      )}
    </Card>
  );
}

function Channels({ channels }: { channels: Schemas["Backlog"][] }) {
  return (
    <Card title="Channels">
      {channels.length ? (
        <Table rows={channels} columns={{ Channel: ({ name }) => channelNames[name] ?? name, ...backlogColumns }} />
      ) : (
        <Empty title="No channels">Configure push, e-mail or a webhook to reach users who are away.</Empty>
      )}
    </Card>
  );
}
