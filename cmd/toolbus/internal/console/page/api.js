// Talks to the console's process. The key is in localStorage, which unlike a cookie belongs to one port.
import { parse } from './json.js';

const patienceMillis = 4000;

// Locked is the error of a request whose key is missing or from an earlier run.
export class Locked extends Error {}

async function post(path, key, body, signal) {
  const response = await fetch(path, { method: 'POST', headers: { Authorization: `Bearer ${key}` }, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  throw new (response.status === 401 ? Locked : Error)((await response.text()).trim());
}

// enter trades the secret of a link for the key. A spent link leaves this browser the key that it has.
export async function enter() {
  const secret = location.hash.match(/^#key=(\w+)/)?.[1];
  if (!secret) return;
  history.replaceState(null, '', '/');
  try {
    localStorage.setItem('key', await (await post('/enter', secret)).json());
  } catch (error) {
    if (!(error instanceof Locked)) throw error;
  }
}

const send = (name, body, signal) => post(`/api/${name}`, localStorage.getItem('key'), body, signal);

export const call = async (name, body = {}) => (await send(name, body)).json();

/**
 * check is call for what the process answers at once. It fails if that takes long, as when the process is suspended.
 * @param {string} name
 * @param {object} body
 * @param {{exact?: boolean}} [options] With exact, numbers keep every digit.
 */
export async function check(name, body, { exact } = {}) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), patienceMillis);
  const response = await send(name, body, late.signal).finally(() => clearTimeout(timer));
  return exact ? parse(await response.text()) : response.json();
}
