// Talks to the console's process. The key is in localStorage, which unlike a cookie belongs to one port.
import { parse } from './json.js';

// A browser has six connections to an origin, for all its tabs. The requests that wait for servers
// get only so many of them, and the rest stay free for those that are answered at once.
const connections = new Map([['features', 1], ['restart', 2], ['open-page', 1]]);

// Locked is the error of a request whose key is missing or from an earlier run.
export class Locked extends Error {}

async function post(path, key, body) {
  const response = await fetch(path, { method: 'POST', headers: { Authorization: `Bearer ${key}` }, body: JSON.stringify(body) });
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

// inTurn runs a request once it holds one of the locks for its name, which all tabs share.
function inTurn(name, request) {
  const begun = new AbortController();
  return new Promise(resolve => {
    function begin() {
      if (begun.signal.aborted) return null;
      begun.abort();
      const response = request();
      resolve(response);
      return response;
    }
    for (let i = 0; i < connections.get(name); i++) {
      navigator.locks.request(`${name} ${i}`, { signal: begun.signal }, begin).catch(() => null); // Another lock came first, or the caller has the error.
    }
  });
}

function send(name, body) {
  const request = () => post(`/api/${name}`, localStorage.getItem('key'), body);
  return connections.has(name) ? inTurn(name, request) : request();
}

export const call = async (name, body = {}) => (await send(name, body)).json();

// callExactly is call for an answer whose numbers must keep every digit.
export const callExactly = async (name, body) => parse(await (await send(name, body)).text());
