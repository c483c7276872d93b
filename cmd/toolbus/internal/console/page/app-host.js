// The host's side of MCP Apps, for one drawing of a page.
import { connect, isID, RPCError } from './app-bridge.js';
import { el } from './dom.js';
import { asArray, asText, isObject, pretty } from './json.js';

const maxHeight = 2000;
const maxOpenRequests = 16;
const startMillis = 5000;
const teardownMillis = 1000;

// The features of a permissions policy, by their names in _meta.ui.permissions.
export const permissionFeatures = { camera: 'camera', microphone: 'microphone', geolocation: 'geolocation', clipboardWrite: 'clipboard-write' };

// The console's own variable for each standard one.
const colors = {
  'background-primary': 'panel', 'background-secondary': 'sunken', 'background-tertiary': 'page', 'background-inverse': 'text',
  'text-primary': 'text', 'text-secondary': 'muted', 'text-tertiary': 'muted', 'text-inverse': 'panel',
  'text-info': 'accent', 'text-danger': 'bad', 'text-success': 'good', 'text-warning': 'warn',
  'border-primary': 'edge', 'border-secondary': 'line', 'border-tertiary': 'line', 'ring-primary': 'accent',
};

const dark = matchMedia('(prefers-color-scheme: dark)');
const theme = () => dark.matches ? 'dark' : 'light';

function styles() {
  const style = getComputedStyle(document.body);
  const variables = Object.fromEntries(Object.entries(colors).map(([name, own]) => [`--color-${name}`, style.getPropertyValue(`--${own}`)]));
  return { variables: { ...variables, '--font-sans': style.fontFamily } };
}

/**
 * contentText gives one content block or several as text.
 * @param {unknown} content
 * @returns {string}
 */
const contentText = content => (isObject(content) ? [content] : asArray(content)).map(part => asText(part?.text ?? part)).join('\n');

// The SDKs for pages insist that structured content is an object, as MCP did before 2026-07-28.

/** @param {Record<string, any>} result */
function resultForPages(result) {
  const value = result.structuredContent;
  return value === undefined || isObject(value) ? result : { ...result, structuredContent: { result: value } };
}

/** @param {Record<string, any>} tool */
const toolForPages = tool => tool.outputSchema?.type === 'object' ? tool : { ...tool, outputSchema: undefined };

/** @param {boolean} areValid */
function checkParams(areValid) {
  if (!areValid) throw new RPCError(-32602, 'its parameters are invalid');
}

/** @typedef {import('./trials.js').Outcome} Outcome */

/**
 * @typedef {object} Display What the author sees of a page, besides its frame.
 * @property {(state: string, why?: string) => void} state
 * @property {(kind: string, text: string) => void} log
 * @property {(text: string) => void} context
 * @property {(url: URL) => Promise<boolean>} offerLink
 */

/**
 * host makes the frame for a page that the console has opened. The page loads when the frame joins the document,
 * and is lost when it leaves, so the frame must stay in its place until close has resolved.
 * @param {{sandbox: string, html: string, csp: object}} page
 * @param {object} options
 * @param {object} options.tool the definition, under the server's own name
 * @param {object} options.input the call's arguments
 * @param {Promise<Outcome>} options.outcome
 * @param {string[]} options.granted keys of permissionFeatures
 * @param {(request: object, signal: AbortSignal, onProgress: (progress: object) => void) => Promise<Outcome>} options.send
 * @param {Display} options.display
 * @returns {{frame: HTMLIFrameElement, close: (reason: string) => Promise<void>}}
 */
export function host(page, { tool, input, outcome, granted, send, display }) {
  const allow = granted.map(name => permissionFeatures[name]).join('; ');
  const permissions = Object.fromEntries(granted.map(name => [name, {}]));
  const address = new URL(location.origin);
  address.hostname = `${page.sandbox}.localhost`;
  const frame = el('iframe', {
    title: `The page of ${tool.name}`, sandbox: 'allow-scripts allow-same-origin allow-forms', allow, referrerpolicy: 'no-referrer', src: address.href,
  });
  const ended = new AbortController();
  const openRequests = new Map();
  let stage = 'no proxy';

  const dimensions = () => ({ width: frame.clientWidth, maxHeight });
  const tell = (name, params) => stage === 'ready' && bridge.notify(`ui/notifications/${name}`, params);

  function initialize() {
    if (stage === 'loaded') stage = 'initializing';
    return {
      protocolVersion: '2026-01-26',
      hostInfo: { name: 'toolbus-console', version: '1' },
      hostCapabilities: {
        openLinks: {}, serverTools: {}, serverResources: {}, logging: {}, message: { text: {} },
        updateModelContext: { text: {}, structuredContent: {} }, sandbox: { permissions, csp: page.csp },
      },
      hostContext: {
        toolInfo: { tool: toolForPages(tool) }, theme: theme(), styles: styles(), displayMode: 'inline', availableDisplayModes: ['inline'],
        containerDimensions: dimensions(), locale: navigator.language, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
        userAgent: 'toolbus-console', platform: 'web',
        deviceCapabilities: { touch: navigator.maxTouchPoints > 0, hover: matchMedia('(hover: hover)').matches },
      },
    };
  }

  async function initialized() {
    if (stage !== 'initializing') return;
    stage = 'ready';
    display.state('ready');
    tell('tool-input', { arguments: input });
    const { result, error } = await outcome;
    if (result) tell('tool-result', resultForPages(result));
    else tell('tool-cancelled', { reason: error ?? 'The user cancelled the call.' });
  }

  async function forward(id, request, meta) {
    if (openRequests.has(id)) throw new RPCError(-32600, 'its id is in use');
    if (openRequests.size >= maxOpenRequests) throw new Error(`${maxOpenRequests} requests are open already`);
    const cancelled = new AbortController();
    openRequests.set(id, cancelled);
    display.log(request.method, [request.name, request.arguments ?? request.cursor].map(asText).join(' ').trim());
    const signal = AbortSignal.any([ended.signal, cancelled.signal]);
    const progressToken = meta?.progressToken;
    const relay = progress => isID(progressToken) && !signal.aborted && bridge.notify('notifications/progress', { ...progress, progressToken });
    try {
      const { result, error } = await send({ ...request, sandbox: page.sandbox }, signal, relay);
      if (!result) throw new Error(error ?? 'it was cancelled');
      return result;
    } finally {
      openRequests.delete(id);
    }
  }

  async function callTool({ name, arguments: args, _meta }, id) {
    checkParams(typeof name === 'string' && isObject(args ?? {}));
    return resultForPages(await forward(id, { method: 'tools/call', name, arguments: args ?? undefined }, _meta));
  }

  function readResource({ uri, _meta }, id) {
    checkParams(typeof uri === 'string');
    return forward(id, { method: 'resources/read', name: uri }, _meta);
  }

  const list = method => ({ cursor, _meta }, id) => {
    checkParams(typeof (cursor ?? '') === 'string');
    return forward(id, { method, cursor: cursor ?? undefined }, _meta);
  };

  async function openLink({ url }) {
    const link = URL.parse(asText(url));
    if (['http:', 'https:'].includes(link?.protocol)) return await display.offerLink(link) ? {} : { isError: true };
    display.log('failed', 'ui/open-link: only http and https links are opened');
    return { isError: true };
  }

  const bridge = connect(frame, {
    signal: ended.signal,
    onRefused: text => display.log('failed', text),
    onFlood: reason => {
      remove();
      display.state('failed', `The page was closed, since ${reason}.`);
    },
    requests: {
      'ui/initialize': initialize,
      'ping': () => ({}),
      'tools/call': callTool,
      'resources/read': readResource,
      'resources/list': list('resources/list'),
      'resources/templates/list': list('resources/templates/list'),
      'ui/open-link': openLink,
      'ui/request-display-mode': () => ({ mode: 'inline' }),
      'ui/message': ({ content }) => {
        display.log('message', contentText(content));
        return {};
      },
      'ui/update-model-context': ({ content, structuredContent }) => {
        display.context([contentText(content), pretty(structuredContent)].filter(Boolean).join('\n'));
        return {};
      },
    },
    notifications: {
      'ui/notifications/sandbox-proxy-ready': () => {
        if (stage !== 'no proxy') return;
        stage = 'loaded';
        bridge.notify('ui/notifications/sandbox-resource-ready', { html: page.html, csp: page.csp, permissions, allow });
      },
      'ui/notifications/sandbox-blocked': ({ directive, uri }) => display.log('blocked', blocked(asText(directive), asText(uri))),
      'ui/notifications/sandbox-error': ({ message }) => display.log('error', asText(message)),
      'ui/notifications/initialized': initialized,
      'ui/notifications/size-changed': ({ height }) => {
        if (Number.isFinite(height)) frame.height = Math.ceil(Math.min(Math.max(height, 0), maxHeight));
      },
      'notifications/message': ({ level, data }) => display.log('log', `${asText(level)}: ${asText(data)}`),
      'notifications/cancelled': ({ requestId }) => openRequests.get(requestId)?.abort(),
    },
  });

  let toldWidth;
  const resizes = new ResizeObserver(() => {
    if (frame.clientWidth && frame.clientWidth !== toldWidth) tell('host-context-changed', { containerDimensions: dimensions() });
    toldWidth = frame.clientWidth;
  });
  resizes.observe(frame);
  dark.addEventListener('change', () => tell('host-context-changed', { theme: theme() }), { signal: ended.signal });
  const overdue = setTimeout(() => stage !== 'ready' && display.state('failed', stalls[stage]), startMillis);

  function remove() {
    ended.abort();
    clearTimeout(overdue);
    resizes.disconnect();
    frame.remove();
  }

  async function close(reason) {
    clearTimeout(overdue);
    if (stage === 'ready' && frame.isConnected) {
      stage = 'closing';
      frame.hidden = true;
      await Promise.race([bridge.request('ui/resource-teardown', { reason }), new Promise(resolve => setTimeout(resolve, teardownMillis))]);
    }
    remove();
  }

  return { frame, close };
}

// Why a page is stuck, at each stage before 'ready'.
const stalls = {
  'no proxy': 'The sandbox has not loaded. The browser must reach names under .localhost on the console\'s port, and not through a proxy.',
  'loaded': 'The page has not sent ui/initialize, so it gets no input or result. With the SDK, call app.connect().',
  'initializing': 'The page has not sent ui/notifications/initialized, so it gets no input or result.',
};

/**
 * blocked says what a page's policy stopped, and what would allow it.
 * @param {string} directive
 * @param {string} uri
 * @returns {string}
 */
function blocked(directive, uri) {
  const lists = { connect: 'connectDomains', frame: 'frameDomains', base: 'baseUriDomains' };
  const [kind] = directive.split('-');
  const what = `Its policy (${directive}) blocked ${uri || 'an address'}.`;
  if (uri === 'eval') return `${what} No declaration allows that. Some libraries only test for it, and work without it.`;
  if (uri === 'wasm-eval') return `${what} The console allows it if the resource sets _meta.ui.csp.wasmUnsafeEval. That is only a proposal, which other hosts may ignore.`;
  if (!/^(http|ws)s?:/.test(uri) || kind === 'form' || kind === 'object') return `${what} No declaration allows that.`;
  return `${what} To allow it, add its origin to _meta.ui.csp.${Object.hasOwn(lists, kind) ? lists[kind] : 'resourceDomains'} of the resource.`;
}
