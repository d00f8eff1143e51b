const invitation = [
  { id: "accept", label: "Accept", style: "primary", done: "Accepted" },
  { id: "decline", label: "Decline", done: "Declined" },
];

/** What each example puts into the form. */
const examples = {
  Order: { title: "Your order has shipped", body: "It arrives on Friday.", type: "order.shipped" },
  Mention: {
    title: "Ana mentioned you in Launch plan",
    body: "Can you check the dates before Friday?",
    type: "comment.mentioned",
    category: "mentions",
    actor: "Ana Lima",
    avatar: new URL("avatar.svg", import.meta.url).href,
  },
  Invitation: {
    title: "Ben invited you to Design review",
    type: "project.invited",
    category: "invitations",
    actor: "Ben Okafor",
    actions: `[${invitation.map((action) => JSON.stringify(action)).join(",\n")}]`,
  },
  Comment: {
    title: "Chloe commented on Pricing page",
    body: "Send this again, and the comments are counted.",
    type: "comment.added",
    category: "comments",
    actor: "Chloe Martin",
    key: "comments/pricing",
    group_title: "{count} new comments on Pricing page",
  },
};

/** Adds a button for each example, which fills in the form. */
export function offerExamples() {
  const form = document.getElementById("publish");
  for (const [name, values] of Object.entries(examples)) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
    button.onclick = () => {
      for (const field of form.querySelectorAll("[name]")) field.value = values[field.name] ?? "";
      form.dispatchEvent(new Event("input", { bubbles: true }));
    };
    document.getElementById("examples").append(button);
  }
}
