// JSON-RPC with a sandboxed page, over postMessage. All that comes from the frame is untrusted.
import { asObject, isObject } from './json.js';

const maxMessageLength = 4 << 20;
const maxMessagesPerSecond = 500;

// An RPCError is thrown by a method to give the page a code of its own.
export class RPCError extends Error {
  /**
   * @param {number} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * plain returns a copy of a value that holds nothing but JSON, and fails on one that is too long.
 * It stops at the limit, since a message that repeats one object can be small and still have a vast text.
 * @param {unknown} value
 * @returns {unknown}
 */
function plain(value) {
  let length = 0;
  return JSON.parse(JSON.stringify(value ?? null, (key, member) => {
    length += 1 + key.length + (typeof member === 'string' ? member.length : 0);
    if (length > maxMessageLength) throw new Error(`it is longer than ${maxMessageLength >> 20} MiB`);
    return member;
  }));
}

/** @param {unknown} id */
export const isID = id => Number.isFinite(id) || typeof id === 'string' && id.length <= 256;

/**
 * @typedef {object} Bridge
 * @property {(method: string, params: object) => void} notify
 * @property {(method: string, params: object) => Promise<void>} request resolves at any answer
 */

/**
 * connect serves the page in a frame until signal is aborted.
 * @param {HTMLIFrameElement} frame
 * @param {object} options
 * @param {Record<string, (params: object, id: string | number) => object | Promise<object>>} options.requests
 * @param {Record<string, (params: object) => void>} options.notifications
 * @param {(text: string) => void} options.onRefused hears of each message that is refused or fails
 * @param {(reason: string) => void} options.onFlood
 * @param {AbortSignal} options.signal
 * @returns {Bridge}
 */
export function connect(frame, { requests, notifications, onRefused, onFlood, signal }) {
  const { origin } = new URL(frame.src);
  const awaited = new Map();
  let lastID = 0;
  let second = { began: 0, messages: 0 };

  // The round trip turns numbers that were kept as text into ordinary ones, which postMessage can carry.
  const post = message => frame.contentWindow?.postMessage(JSON.parse(JSON.stringify({ jsonrpc: '2.0', ...message })), origin);

  async function receive(data) {
    const message = plain(data);
    if (!isObject(message) || message.jsonrpc !== '2.0') throw new RPCError(-32600, 'it is not JSON-RPC 2.0');
    const { id, method, params } = message;
    if (method === undefined) {
      awaited.get(id)?.();
      awaited.delete(id);
    } else if (id === undefined) {
      if (Object.hasOwn(notifications, method)) notifications[method](asObject(params));
    } else if (!isID(id)) {
      throw new RPCError(-32600, 'its id is neither a number nor a short string');
    } else if (Object.hasOwn(requests, method)) {
      post({ id, result: await requests[method](asObject(params), id) });
    } else {
      throw new RPCError(-32601, 'the console has no such method');
    }
  }

  addEventListener('message', async event => {
    if (event.source !== frame.contentWindow || event.origin !== origin) return;
    if (event.timeStamp - second.began > 1000) second = { began: event.timeStamp, messages: 0 };
    if (++second.messages > maxMessagesPerSecond) return onFlood(`it sent more than ${maxMessagesPerSecond} messages in a second`);
    try {
      await receive(event.data);
    } catch (error) {
      const { id, method } = asObject(event.data);
      onRefused(`${typeof method === 'string' ? method.slice(0, 100) : 'A message'}: ${error.message}`);
      if (method && isID(id)) post({ id, error: { code: error instanceof RPCError ? error.code : -32000, message: error.message } });
    }
  }, { signal });

  return {
    notify: (method, params) => post({ method, params }),
    request: (method, params) => new Promise(resolve => {
      awaited.set(++lastID, resolve);
      post({ id: lastID, method, params });
    }),
  };
}
