// Makes changes, and asks for the password when one needs it. The token lives only in this page.
import { call, get } from "./api.js";
import { sentence } from "./format.js";

const TOAST_MS = 5000;

const dialog = document.querySelector("#unlock");
const lockButton = document.querySelector("#lock");
const toastLine = document.querySelector("#toast");
let token, idleMs, idleTimer, toastTimer;

export function toast(text, isProblem = false) {
  Object.assign(toastLine, {
    textContent: sentence(text),
    hidden: false,
    className: isProblem ? "problem" : "",
  });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toastLine.hidden = true), TOAST_MS);
}

export const complain = (error) => toast(error.message, true);

/** Resolves to whether the box made the change. */
export async function change(method, path, body, doneText) {
  try {
    if (!token && !(await unlock())) return false;
    await call(method, path, { body, token });
  } catch (error) {
    if (error.status === 401) {
      hold(null);
      return change(method, path, body, doneText);
    }
    complain(error);
    return false;
  }
  hold(token);
  if (doneText) toast(doneText);
  return true;
}

function hold(newToken) {
  token = newToken;
  lockButton.textContent = token ? "Lock" : "Unlock";
  clearTimeout(idleTimer);
  if (token) idleTimer = setTimeout(() => hold(null), idleMs);
}

async function unlock() {
  if (!(await get("session")).has_password) {
    throw new Error("no password is set. On the box, run: billetscan password CONFIG");
  }
  const [form, input, problem, cancel] = ["form", "[type=password]", ".problem", "button"].map((part) =>
    dialog.querySelector(part),
  );
  problem.textContent = "";
  cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      const session = await call("POST", "session", { body: { password: input.value } });
      idleMs = 1000 * session.idle_s;
      hold(session.token);
      dialog.close();
    } catch (error) {
      problem.textContent = sentence(error.message);
      input.select();
    }
  };
  dialog.showModal();
  await new Promise((closed) => (dialog.onclose = closed));
  form.reset();
  return Boolean(token);
}

lockButton.onclick = () => {
  (token ? call("DELETE", "session", { token }) : unlock()).catch(complain);
  hold(null);
};
