import { getJson, request } from "./http.js";

/** The same event again within this many milliseconds is a double click. */
const doubleClick = 500;

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The event's JSON. `data` and `actions` go in as typed, since parsing would round long numbers. */
function eventText(form) {
  const { tenant, user } = Object.fromEntries(new FormData(document.getElementById("identity")));
  const { type, data, actions, actor: name, avatar, ...rest } = Object.fromEntries(new FormData(form));
  const actor = (name || avatar) && { name: name || undefined, avatar_url: avatar || undefined };
  const filled = Object.entries({ ...rest, actor }).filter(([, value]) => value);
  const text = JSON.stringify({ type, tenant, users: [user], ...Object.fromEntries(filled) });
  const typed = Object.entries({ actions, data }).map(([field, json]) => (json.trim() ? `,"${field}":${json}` : ""));
  return `${text.slice(0, -1)}${typed.join("")}}`;
}

function checkJson(label, text) {
  try {
    if (text.trim()) JSON.parse(text);
  } catch (error) {
    throw new Error(`${label} is not JSON: ${error.message}`);
  }
}

/** `currentIdentity` makes the devices show the user whom the page names, or throws why it cannot. */
export function setUpPublishing(gateway, currentIdentity) {
  const form = document.getElementById("publish");
  const result = document.getElementById("result");
  const url = `${gateway}v1/events`;
  let key = "";
  /** The latest attempt. One that got no answer lends its id to the next try of the same event. */
  let last = {};

  function showCurl() {
    document.getElementById("curl").textContent = [
      `curl ${shellWord(url)}`,
      `-H ${shellWord(`Authorization: Bearer ${key}`)}`,
      `-d ${shellWord(eventText(form))}`,
    ].join(" \\\n  ");
  }

  /** A gateway that was restarted may have another key. */
  async function fetchKey() {
    ({ key } = await getJson("dev/key"));
    showCurl();
  }

  async function publish(attempt) {
    checkJson("Actions", form.elements.actions.value);
    checkJson("Data", form.elements.data.value);
    await Promise.all([currentIdentity(), fetchKey()]);
    const headers = {
      Authorization: `Bearer ${key}`,
      "Content-Type": "application/json",
      "Idempotency-Key": attempt.id,
    };
    const reply = await request(url, { method: "POST", headers, body: attempt.body });
    attempt.answered = reply.status < 500;
    const { status, error } = JSON.parse(reply.text);
    if (error) throw new Error(`${reply.status} ${error.message}`);
    return `${reply.status} ${status}`;
  }

  form.onsubmit = async (submit) => {
    submit.preventDefault();
    const body = eventText(form);
    const same = body === last.body;
    if (same && (!last.over || (last.answered && submit.timeStamp - last.at < doubleClick))) return;
    const attempt = { body, at: submit.timeStamp, id: same && !last.answered ? last.id : crypto.randomUUID() };
    last = attempt;
    const show = (className, value) => attempt === last && Object.assign(result, { className, value });
    show("waiting", "Publishing…");
    await publish(attempt).then(
      (outcome) => show("", outcome),
      (error) => show("failed", error.message),
    );
    attempt.over = true;
  };

  document.addEventListener("input", showCurl);
  // Publishing asks again, and shows a failure.
  fetchKey().catch(showCurl);
}
