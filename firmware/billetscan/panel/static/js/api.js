// Talks to the box.

const PATIENCE_MS = 20_000;

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export async function call(method, path, { body, token, patienceMs = PATIENCE_MS } = {}) {
  const headers = {
    ...(body && { "Content-Type": "application/json" }),
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  let response, content;
  try {
    const signal = AbortSignal.timeout(patienceMs);
    response = await fetch(`/api/${path}`, { method, headers, body: JSON.stringify(body), signal });
    content = await response.json();
  } catch {
    throw new Refusal(0, "the box does not answer");
  }
  if (!response.ok) throw new Refusal(response.status, content.error);
  return content;
}

export const get = (path) => call("GET", path);

/** Shows each answer until `signal` aborts. A hidden tab asks for nothing, so the box can rest. */
export async function poll(path, intervalMs, signal, show, { failed = () => {}, patienceMs } = {}) {
  while (!signal.aborted) {
    if (!document.hidden) {
      const showIfWanted = (content) => signal.aborted || show(content);
      await call("GET", path, { patienceMs }).then(showIfWanted, failed);
    }
    await new Promise((resume) => setTimeout(resume, intervalMs));
  }
}
