// What the user asks of items, where that takes more than one call of the client.
import type { Belfry } from "../client.js";
import type { Filter, Item, ItemAction } from "../types.js";
import { emit, h, safeLink } from "./dom.js";
import type { Host } from "./host.js";

/** The longest that a link waits for the token with which its item is marked read. */
const linkPatience = 3000;

const followLink = (href: string) => h("a", { href }).click();

/** Records a click and tells the page. Returns whether it leads away, by the link or by the page's own listener. */
export function openItem(host: Host, item: Item, click: MouseEvent, link: HTMLAnchorElement): boolean {
  const { client, element } = host;
  const marked = host.outdated ? client?.act("read", item.id) : client?.click(item.id);
  host.report(marked);
  const follows = emit(element, "open", { item });
  const leaves = !follows || !!link.href;
  const inNewTab = click.button || click.ctrlKey || click.metaKey || click.shiftKey;
  const waits = follows && leaves && !inNewTab && !item.read && client?.awaitsToken;
  if (!follows || waits) click.preventDefault();
  if (waits) {
    const patience = new Promise((resolve) => setTimeout(resolve, linkPatience));
    const follow = () => followLink(link.href);
    Promise.race([marked, patience]).then(follow, follow);
  }
  if (leaves && !inNewTab) setTimeout(() => element.removeAttribute("open"));
  if (!leaves) host.keep(item);
  return leaves;
}

/** Records a choice. Only then does it tell the page, and follow the action's link. */
export async function chooseAction(host: Host, item: Item, action: ItemAction): Promise<void> {
  const { client, element } = host;
  host.keep(item);
  try {
    await client?.choose(item.id, action.id);
  } catch (error) {
    emit(element, "error", { error });
    throw error;
  }
  const href = safeLink(action.url);
  const follows = emit(element, "choose", { item, action });
  if (!href) return;
  if (follows) followLink(href);
  element.removeAttribute("open");
}

/** The gateway marks by id, so a category's items are listed first. */
export async function markAllRead(client: Belfry, category: Filter["category"]): Promise<void> {
  if (!category) return client.markAllRead();
  const list = client.list({ status: "unread", category });
  const unsubscribe = list.subscribe(() => {});
  do await list.loadMore();
  while (list.getSnapshot().hasMore && !list.getSnapshot().error);
  unsubscribe();
  const { items, error } = list.getSnapshot();
  if (error) throw error;
  const ids = items.map(({ id }) => id);
  await client.act("read", ids);
}
