// The sandbox proxy of MCP Apps. It writes a page into an inner frame, and passes messages between that and the console.
// The page has this origin too, so nothing here is trusted: the header's policy and the console's checks confine both.

const reserved = 'ui/notifications/sandbox-';
const frame = document.createElement('iframe');
let consoleOrigin = '*';

/**
 * @param {string} name
 * @param {object} params
 */
function tell(name, params) {
  parent.postMessage({ jsonrpc: '2.0', method: reserved + name, params }, consoleOrigin);
}

/** @param {SecurityPolicyViolationEvent} event */
const reportBlocked = event => tell('blocked', { directive: event.effectiveDirective, uri: event.blockedURI });

/** @param {{html: string, allow: string}} params */
function load({ html, allow }) {
  frame.title = 'The page';
  frame.sandbox = 'allow-scripts allow-same-origin allow-forms';
  frame.allow = allow;
  document.body.append(frame);
  // Unlike srcdoc, this lets listeners be added before the page's first script runs.
  const page = frame.contentWindow;
  page.document.open();
  page.addEventListener('securitypolicyviolation', reportBlocked);
  page.addEventListener('error', event => tell('error', { message: event.message }));
  page.addEventListener('unhandledrejection', event => tell('error', { message: String(event.reason) }));
  page.document.write(html);
  page.document.close();
}

addEventListener('securitypolicyviolation', reportBlocked);
addEventListener('message', ({ source, origin, data }) => {
  const isReserved = String(data?.method).startsWith(reserved);
  if (source === parent && data?.method === `${reserved}resource-ready` && !frame.isConnected) {
    consoleOrigin = origin;
    load(data.params);
  } else if (isReserved || !frame.isConnected) {
    return;
  } else if (source === parent) {
    frame.contentWindow.postMessage(data, location.origin);
  } else if (source === frame.contentWindow && origin === location.origin) {
    parent.postMessage(data, consoleOrigin);
  }
});
tell('proxy-ready', {});
