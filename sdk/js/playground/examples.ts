import { blankAction, blankStep, type Draft } from "../console/composer/draft.js";
import { call, gateway, type Identity, queryOf } from "./gateway.js";

const topic = "project/7";

export interface Example {
  /** What to look for once it is published. */
  note: string;
  fields: Partial<Draft>;
}

export const examples = {
  Order: {
    note: "A plain notification. Read it on one device, and the other follows.",
    fields: { type: "order.shipped", title: "Your order has shipped", body: "It arrives on Friday." },
  },
  Mention: {
    note: "It has an actor, and a category that the item's menu can mute.",
    fields: {
      type: "comment.mentioned",
      title: "Ana mentioned you in Launch plan",
      body: "Can you check the dates before Friday?",
      category: "mentions",
      actorName: "Ana Lima",
      actorAvatar: `${gateway}/dev/static/avatar.svg`,
    },
  },
  Invitation: {
    note: "The first choice wins, and shows on both devices.",
    fields: {
      type: "project.invited",
      title: "Ben invited you to Design review",
      category: "invitations",
      actorName: "Ben Okafor",
      actions: [
        { ...blankAction, id: "accept", label: "Accept", style: "primary", done: "Accepted" },
        { ...blankAction, id: "decline", label: "Decline", done: "Declined" },
      ],
    },
  },
  Comment: {
    note: "Publish it again while it is unread, and one item counts the comments.",
    fields: {
      type: "comment.added",
      title: "Chloe commented on Pricing page",
      body: "Should the yearly plan come first?",
      category: "comments",
      actorName: "Chloe Martin",
      key: "comments/pricing",
      groupTitle: "{count} new comments on Pricing page",
    },
  },
  Replace: {
    note: "Change the title and publish again: the same key replaces the item.",
    fields: { type: "parcel.moved", title: "Your parcel is packed", key: "parcel/981", data: '{"order": 981}' },
  },
  Topic: {
    note: `Your user, ana and ben are members of ${topic}. Switch to ben to see his copy; ana is left out.`,
    fields: { type: "project.renamed", title: "Ana renamed the project", audience: "topic", topic, except: "ana" },
  },
  Everyone: {
    note: "It goes to every inbox of the tenant.",
    fields: { type: "maintenance.planned", title: "Maintenance on Sunday at 06:00", audience: "everyone" },
  },
  Live: {
    note: "It is not stored, and is no item: find it under Raw frames. A device that is offline misses it.",
    fields: { type: "typing", delivery: "live", data: '{"who": "ana"}' },
  },
  Scheduled: {
    note: "It arrives in five seconds, unless you retract it under Published.",
    fields: { type: "meeting.soon", title: "Design review starts soon", deliverAt: "5s" },
  },
  Expiring: {
    note: "It leaves both devices by itself, 15 to 25 seconds later. Its category cannot be muted.",
    fields: { type: "login.code", title: "Your code is 481 516", category: "security", expiresAt: "15s" },
  },
  Push: {
    note: "If it is still unread after five seconds, your browser's push service brings it, also with this tab closed.",
    fields: {
      type: "task.assigned",
      title: "Ben assigned you a task",
      body: "Review the pricing page",
      steps: [{ ...blankStep, after: "5s", via: "push" }],
    },
  },
  "E-mail": {
    note: "What is still unread after five seconds goes into one message, which the Mailbox keeps. The next waits for BELFRY_DIGEST_INTERVAL, by default 15 minutes.",
    fields: {
      type: "invoice.overdue",
      title: "Invoice 2041 is overdue",
      body: "€1,250.00 was due on Monday.",
      steps: [{ ...blankStep, after: "5s", via: "email" }],
    },
  },
  Webhook: {
    note: "If it stays unread, the gateway posts to your backend. Start it with BELFRY_WEBHOOK_URL and BELFRY_WEBHOOK_SECRET.",
    fields: {
      type: "alert.fired",
      title: "The disk is 95% full",
      steps: [{ ...blankStep, after: "5s", via: "webhook" }],
    },
  },
} satisfies Record<string, Example>;

export type ExampleName = keyof typeof examples;

/** Gives the user what the examples rely on: a topic, and an address unless they have one. */
export async function prepare(identity: Identity): Promise<void> {
  const { tenant, user } = identity;
  await call("POST", `topics/members?${new URLSearchParams({ tenant, topic })}`, { add: [user, "ana", "ben"] });
  const profile = `users/profile${queryOf(identity)}`;
  const known = await call<{ email?: string; name?: string }>("GET", profile);
  const mailbox = /^[a-z\d][\w-]{0,63}$/i.test(user) ? user : "user";
  if (!known.email) await call("PUT", profile, { ...known, email: `${mailbox}@example.com` });
}
