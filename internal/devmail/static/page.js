// Shows new mail as it comes, and leaves the open message alone.
async function refresh() {
  const list = document.querySelector("#messages");
  const { messages } = await (await fetch("messages")).json();
  if (String(messages[0]?.id) === String(list?.dataset.newest)) return;
  const open = list?.querySelector("[aria-current]")?.href ?? location.href;
  const page = new DOMParser().parseFromString(await (await fetch(open)).text(), "text/html");
  const fresh = page.querySelector("#messages");
  if (list && fresh) list.replaceWith(fresh);
  else location.reload();
}

// While the gateway restarts, the next turn tries again.
setInterval(() => refresh().catch(() => {}), 1000);
