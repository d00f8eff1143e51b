const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The event's JSON. `data` goes in as typed, since parsing it would round long numbers. */
function eventText(form, tenant, user) {
  const { type, data, ...rest } = Object.fromEntries(new FormData(form));
  const filled = Object.entries(rest).filter(([, value]) => value);
  const text = JSON.stringify({ type, tenant, users: [user], ...Object.fromEntries(filled) });
  return data.trim() ? `${text.slice(0, -1)},"data":${data}}` : text;
}

function jsonProblem(text) {
  try {
    if (text.trim()) JSON.parse(text);
    return "";
  } catch (error) {
    return error.message;
  }
}

export function setUpPublishing({ gateway, key, tenant, user }) {
  const form = document.getElementById("publish");
  const result = document.getElementById("result");
  const url = `${gateway}v1/events`;

  form.oninput = () => {
    form.elements.data.setCustomValidity(jsonProblem(form.elements.data.value));
    document.getElementById("curl").textContent = [
      `curl ${shellWord(url)}`,
      `-H ${shellWord(`Authorization: Bearer ${key}`)}`,
      `-d ${shellWord(eventText(form, tenant, user))}`,
    ].join(" \\\n  ");
  };
  form.oninput();

  form.onsubmit = async (submit) => {
    submit.preventDefault();
    try {
      const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
      const reply = await fetch(url, { method: "POST", headers, body: eventText(form, tenant, user) });
      const { status, error } = await reply.json();
      result.className = error ? "failed" : "";
      result.value = `${reply.status} ${error?.message ?? status}`;
    } catch {
      result.className = "failed";
      result.value = "The gateway did not answer.";
    }
  };
}
