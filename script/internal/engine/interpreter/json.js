// How values cross between a script and JSON, with nothing lost in silence.
// The prelude is this file, globals.js, locale.js and driver.js, in one scope that the script cannot see.
/* exported encode */

const { parse: nativeParse, stringify: nativeStringify, rawJSON } = JSON;

/**
 * Takes one of the Go functions out of the script's reach.
 * @param {string} name
 * @returns {Function}
 */
function takeGlobal(name) {
  const value = globalThis[name];
  delete globalThis[name];
  return value;
}

const hasLongInteger = takeGlobal("$hasLongInteger");

/**
 * JSON.parse, but an integer that a number would round becomes a BigInt.
 * @param {string} text
 * @param {Function} [reviver]
 * @returns {unknown}
 */
function parse(text, reviver) {
  text = String(text);
  return text.length >= 16 && hasLongInteger(text) ? parseExactly(text, reviver) : nativeParse(text, reviver);
}

/**
 * The slow way of parse, for a text that has a long integer.
 * @param {string} text
 * @param {Function} [reviver]
 * @returns {unknown}
 */
function parseExactly(text, reviver) {
  return nativeParse(text, function (key, value, context) {
    if (typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source)) value = BigInt(context.source);
    return typeof reviver === "function" ? reviver.call(this, key, value, context) : value;
  });
}

JSON.parse = parse;
Object.defineProperty(BigInt.prototype, "toJSON", {
  value() {
    return rawJSON(String(this));
  },
  writable: true,
  configurable: true,
});

/**
 * Gives the JSON form of an object that JSON.stringify would make {} of.
 * @param {object} value
 * @returns {unknown}
 */
function plain(value) {
  if (value instanceof Map) {
    const keys = [...value.keys()];
    const fitsObject = keys.every((key) => Object(key) !== key) && new Set(keys.map(String)).size === keys.length;
    return fitsObject ? Object.fromEntries(value) : [...value];
  }
  if (value instanceof Error) return { name: value.name, message: value.message, ...value, ...(value.errors && { errors: value.errors }) };
  if (value instanceof RegExp) return String(value);
  if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
  if (Symbol.iterator in value && !(value instanceof String)) return [...value];
  return value;
}

/**
 * Writes a value as JSON. What JSON has no form for is refused in arguments, where a
 * tool would act on it, and is made visible in what is only read.
 * @param {unknown} root
 * @param {"arguments" | "result" | "log"} use
 * @returns {string | undefined}
 */
function encode(root, use) {
  const isExact = use === "arguments";
  const converted = new Map(); // The same form each time, so that a cycle is found.

  /** @type {(key: string, what: string, cure: string) => string} */
  const refuse = (key, what, cure) => {
    if (use === "log") return `[${what}]`;
    throw new TypeError(`${key === "" ? "the " + use : `"${key}" in the ${use}`} is ${what}; ${cure}`);
  };

  const json = nativeStringify(root, function (key, value) {
    switch (typeof value) {
      case "string":
      case "boolean":
        return value;
      case "number":
        if (Number.isSafeInteger(value)) return value;
        if (!Number.isFinite(value)) return isExact ? refuse(key, String(value), "JSON has no such number") : String(value);
        if (isExact && Number.isInteger(value) && Math.abs(value) <= 2 ** 64) {
          refuse(key, `${value}, which may have lost digits`, "keep an integer this large as a BigInt");
        }
        return value;
      case "undefined":
        if (!isExact) return null;
        return Array.isArray(this) ? refuse(key, "undefined", "leave it out, or write null") : value;
      case "object":
        break;
      default:
        return refuse(key, `a ${typeof value}`, "only data can be sent");
    }
    if (value === null) {
      return isExact && this[key] instanceof Date ? refuse(key, "an invalid Date", "check the text that it was made from") : value;
    }
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Object.prototype || prototype === Array.prototype || prototype === null) return value;
    if (value instanceof Promise) return refuse(key, "a promise", "await it first, or use await Promise.all(list)");
    if (!converted.has(value)) converted.set(value, plain(value));
    return converted.get(value);
  });

  // JSON.stringify writes a surrogate as an escape only if it is alone.
  if (json === undefined || !json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f]../g, (escape) => {
    if (escape.length === 2) return escape;
    if (!isExact) return "\ufffd";
    throw new TypeError("a string in the arguments has half of a character, as slice() leaves of an emoji; cut [...text] instead, or use toWellFormed()");
  });
}
