// Runs the script, and its calls. The Go side calls start, and then poll and settle in turn.
/* global takeGlobal, nativeParse, parseExactly, encode, log, show, explainAbsence, $script, tools, load */
/* exported start, settle, poll */

const sendRequest = takeGlobal("$request");
const sendReturn = takeGlobal("$return");
const sendFailure = takeGlobal("$fail");

/**
 * The requests that have no answer yet. Each has its error made already, while the stack shows who asked.
 * @type {Map<number, {resolve: Function, reject: Function, error: Error}>}
 */
const waiting = new Map();
let requests = 0;

/** @type {Map<Promise<unknown>, unknown>} */
const unhandled = new Map();

/** @type {{value: unknown} | {error: unknown} | undefined} */
let ending;

Object.defineProperty(globalThis, "$rejection", {
  value: (promise, reason, isHandled) => void (isHandled ? unhandled.delete(promise) : unhandled.set(promise, reason)),
});

/**
 * @param {"call" | "whole" | "load"} kind
 * @param {unknown} name of the tool, or the handle
 * @param {unknown} [args]
 * @returns {Promise<unknown>}
 */
function request(kind, name, args) {
  const error = new Error();
  return new Promise((resolve, reject) => {
    if (typeof name !== "string") {
      throw new TypeError(kind === "load" ? "load takes a handle, which is a string" : 'call takes the name of a tool first: call("SERVER__NAME", {...})');
    }
    sendRequest(kind, ++requests, name, kind === "load" ? "" : encode(args ?? {}, "arguments"));
    waiting.set(requests, { resolve, reject, error });
  });
}

/** @type {(name: string, args?: object, options?: {whole?: boolean}) => Promise<unknown>} */
function call(name, args, options) {
  const unknown = Object.keys(options ?? {}).find((key) => key !== "whole");
  if (unknown !== undefined) throw new TypeError(`call has no option "${unknown}"; its form is call(name, args, {whole: true})`);
  return request(options?.whole ? "whole" : "call", name, args);
}

/**
 * Makes tools, tools.SERVER or tools.SERVER.NAME. Each can be called, since a tool need not have a prefix.
 * @param {string[]} path
 * @returns {Function}
 */
function namespace(path) {
  const name = path.join("__");
  const members = new Map();
  return new Proxy(() => {}, {
    // The language itself looks for these members, and must not call a tool by doing so.
    get(_, key) {
      if (key === Symbol.toPrimitive) return () => ["tools", ...path].join(".");
      if (typeof key === "symbol" || key === "then" || key === "toJSON") return undefined;
      if (!members.has(key)) members.set(key, namespace([...path, key]));
      return members.get(key);
    },
    apply: (_, __, [args, options]) => call(name, args, options),
    ownKeys() {
      throw new TypeError("a script cannot list the tools; find their names first, and then call them");
    },
  });
}

globalThis.call = call;
globalThis.tools = namespace([]);
globalThis.load = (handle) => request("load", handle);

function start() {
  const run = async () => {
    const value = await $script();
    if (typeof value !== "function") return value;
    return value.length > 0 ? value({ call, tools, load }) : value(); // A parameter with a default keeps it.
  };
  run().then(
    (value) => {
      ending = { value };
      if (waiting.size > 0) log(`(The script returned before ${waiting.size} of its calls had ended. They were waited for. Is an await missing?)`);
    },
    (error) => (ending = { error }),
  );
}

/**
 * @param {number} number of the request
 * @param {boolean} succeeded
 * @param {string} text the JSON, or the error's message
 * @param {boolean} hasLongInteger
 */
function settle(number, succeeded, text, hasLongInteger) {
  const { resolve, reject, error } = waiting.get(number);
  waiting.delete(number);
  if (succeeded) {
    resolve(text === "" ? undefined : hasLongInteger ? parseExactly(text) : nativeParse(text));
  } else {
    reject(Object.defineProperty(error, "message", { value: text, writable: true, configurable: true }));
  }
}

/** Reports the script's end, if it has come. It is called when no JavaScript is ready to run. */
function poll() {
  if (ending && "error" in ending) return fail(ending.error, "");
  if (waiting.size > 0) return;
  for (const reason of unhandled.values()) {
    const others = unhandled.size > 1 ? `, nor ${unhandled.size - 1} more` : "";
    return fail(reason, ` (nothing awaited or caught this${others})`);
  }
  if (!ending) return sendFailure("stuck", "the script waits for a promise that nothing can settle: no call is running", "");
  try {
    sendReturn(ending.value === undefined ? "" : encode(ending.value, "result"));
  } catch (error) {
    fail(error, " (in the value that the script returned)");
  }
}

/**
 * @param {unknown} error
 * @param {string} remark
 */
function fail(error, remark) {
  if (error === null) return sendFailure("thrown", "null", "");
  if (!(error instanceof Error)) return sendFailure("thrown", `the script threw ${show(error)}${remark}`, "");
  const missing = error instanceof ReferenceError && /^'(.+)' is not defined$/.exec(error.message);
  const message = missing ? `ReferenceError: ${explainAbsence(missing[1])}` : String(error);
  sendFailure("thrown", message + remark, String(error.stack));
}
