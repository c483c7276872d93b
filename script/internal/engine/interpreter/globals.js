// The globals that a script has beside the language's own and those of driver.js.
/* global takeGlobal, encode */

const log = takeGlobal("$log");

/**
 * @param {unknown} value
 * @returns {string}
 */
function show(value) {
  if (typeof value === "function") return "[a function]";
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return encode(value, "log");
  } catch (error) {
    return `[an object that cannot be shown: ${error?.message}]`;
  }
}

/** @param {...unknown} values */
function print(...values) {
  if (typeof values[0] === "string" && values.length > 1) {
    values[0] = values[0].replace(/%[sdifoOj]/g, (verb) => (values.length > 1 ? show(values.splice(1, 1)[0]) : verb));
  }
  log(values.map(show).join(" "));
}

globalThis.console = {
  assert(holds, ...values) {
    if (!holds) print("Assertion failed:", ...values);
  },
  dir: (value) => print(value),
};
for (const name of ["log", "info", "warn", "error", "debug", "trace", "table", "group"]) console[name] = print;
for (const name of ["groupEnd", "time", "timeEnd"]) console[name] = () => {};

const whatThereIs = "a script has standard JavaScript, call(name, args), tools.SERVER.NAME(args), load(handle) and console.log";

/** Why a script lacks the globals of browsers and Node.js that it is likeliest to try. */
const absent = {
  "there is no network, so call a tool": ["fetch", "XMLHttpRequest", "WebSocket"],
  "there are no modules": ["require", "module", "exports"],
  "there is no clock to wait on": ["setTimeout", "setInterval", "setImmediate", "sleep"],
  "there are no files and no environment": ["process", "fs", "Deno", "Bun", "window", "document"],
  "for base64, use atob and btoa": ["Buffer"],
  "to copy data, use JSON.parse(JSON.stringify(value))": ["structuredClone"],
  "use encodeURIComponent, decodeURIComponent and regular expressions": ["URL", "URLSearchParams"],
  "for the bytes of UTF-8, use unescape(encodeURIComponent(text)), and decodeURIComponent(escape(bytes)) to go back": ["TextEncoder", "TextDecoder"],
};

/**
 * @param {string} name of a global that does not exist
 * @returns {string}
 */
function explainAbsence(name) {
  const reason = Object.keys(absent).find((reason) => absent[reason].includes(name));
  return `${name} is not defined${reason ? ": " + reason : ""}; ${whatThereIs}`;
}

// These explain themselves even to a script that catches the error. The rest stay undefined, for the sake of typeof.
for (const name of ["fetch", "require", "setTimeout", "setInterval"]) {
  globalThis[name] = () => {
    throw new ReferenceError(explainAbsence(name));
  };
}

// QuickJS lacks these. They are the symbols that esbuild's code for `using` looks for.
Symbol.dispose = Symbol.for("Symbol.dispose");
Symbol.asyncDispose = Symbol.for("Symbol.asyncDispose");

globalThis.queueMicrotask = (job) => void Promise.resolve().then(job);

/** @type {(text: string) => string} */
globalThis.atob = (text) => {
  const bytes = Uint8Array.fromBase64(String(text));
  let binary = "";
  for (let i = 0; i < bytes.length; i += 8192) binary += String.fromCharCode.apply(null, bytes.subarray(i, i + 8192));
  return binary;
};

/** @type {(binary: string) => string} */
globalThis.btoa = (binary) => {
  binary = String(binary);
  if (/[^\0-\xff]/.test(binary)) throw new TypeError("btoa takes only Latin-1; for any text, use btoa(unescape(encodeURIComponent(text)))");
  return Uint8Array.from(binary, (character) => character.charCodeAt(0)).toBase64();
};
