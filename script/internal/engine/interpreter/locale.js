// Dates, numbers and the order of words. QuickJS's own methods ignore their locale and options, and so give a wrong answer in silence.
/* global takeGlobal */

const registerIntl = takeGlobal("$registerIntl");

/** @type {[object, string][]} */
const localeMethods = [
  [Date.prototype, "toLocaleString"],
  [Date.prototype, "toLocaleDateString"],
  [Date.prototype, "toLocaleTimeString"],
  [Number.prototype, "toLocaleString"],
  [BigInt.prototype, "toLocaleString"],
];

/** @type {(owner: object, name: string, value: unknown) => object} */
const defineHidden = (owner, name, value) => Object.defineProperty(owner, name, { value, writable: true, configurable: true });

/** @param {unknown} locales */
function checkLocale(locales) {
  const [first = "en"] = [locales].flat();
  if (!/^(en|en-US|default)$/i.test(first)) {
    throw new RangeError(`a script has only the locale "en-US", not "${first}"; for another layout, use toISOString or formatToParts`);
  }
}

/** Lets the formatters, which would take any locale for en-US, refuse the others. */
const onlyEnglish = {
  apply: (format, self, args) => (checkLocale(args[0]), Reflect.apply(format, self, args)),
  construct: (Format, args) => (checkLocale(args[0]), new Format(...args)),
};

let hasIntl = false;

/** Replaces the stand-ins below. It waits for the first use, since it takes longer than most scripts do. */
function loadIntl() {
  if (hasIntl) return;
  delete globalThis.Intl;
  registerIntl();
  hasIntl = true;
  for (const [owner, name] of [...localeMethods, [Intl, "DateTimeFormat"], [Intl, "NumberFormat"]]) {
    owner[name] = new Proxy(owner[name], onlyEnglish);
  }
}

Object.defineProperty(globalThis, "Intl", { get: () => (loadIntl(), Intl), configurable: true });
for (const [owner, name] of localeMethods) {
  defineHidden(owner, name, function (...args) {
    loadIntl();
    return owner[name].apply(this, args);
  });
}

// The formatters come with no collator. This one puts "a" before "B", and an accented letter before the next letter.
defineHidden(String.prototype, "localeCompare", function (other, _, options) {
  if (options && Object.keys(options).length > 0) {
    throw new RangeError("localeCompare takes no options in a script; compare toLowerCase() of each text, or split off its numbers");
  }
  const a = String(this).normalize("NFD");
  const b = String(other).normalize("NFD");
  const lowerA = a.toLowerCase();
  const lowerB = b.toLowerCase();
  if (lowerA !== lowerB) return lowerA < lowerB ? -1 : 1;
  return (a < b) - (a > b); // Lower case comes first.
});
