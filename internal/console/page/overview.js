// The first view: servers, latency and the latest calls.
import { el, fill, h } from './dom.js';
import { latency } from './latency.js';
import { data, watch } from './store.js';
import { button, clock, count, duration, empty, filter, matcher, panel, status, table } from './widgets.js';

const maxRows = 100;

function servers() {
  if (!data.servers.length) return empty('No server is configured. Add one with toolbus add, or toolbus import.');
  const offers = Map.groupBy(data.features ?? [], f => f.server);
  const columns = [['Server', 'name'], ['State'], ['Tools', 'number'], ['Tokens', 'number'], ['Resources', 'number wide'], ['Prompts', 'number wide']];
  const rows = data.servers.map(server => {
    const own = offers.get(server.name) ?? [];
    const of = (...kinds) => own.filter(f => kinds.includes(f.kind)).length;
    const tokens = own.reduce((sum, f) => sum + (f.tokens ?? 0), 0);
    return [server.name, status(server.state), ...[of('tool'), tokens, of('resource', 'template'), of('prompt')].map(n => n ? count(n) : '–')];
  });
  return [table(columns, rows), data.servers.filter(s => s.error).map(s => h('p.reason', h('b', s.name), ' ', s.error))];
}

function calls(chosen) {
  const columns = [['Time', 'time'], ['Tool', 'name'], ['Caller', 'wide'], ['Decision', 'wide'], ['Outcome'], ['Duration', 'number']];
  return table(columns, chosen.slice(-maxRows).reverse().map(c => [
    clock(c.time), [c.tool, c.arguments && h('span.arguments', c.arguments)], c.caller || '–',
    c.decision === 'allow' ? h('span.muted', 'allow') : status(c.decision),
    c.outcome === 'none' ? h('span.muted', 'stopped') : status(c.outcome), c.outcome === 'none' ? '–' : duration(c.ms),
  ]));
}

export function overview() {
  const [serverBox, latencyBox] = [h('div'), h('div.latency')];
  const callBox = el('div.scroll', { tabindex: 0, role: 'group', 'aria-label': 'Latest calls' });
  let frozen = null;
  const search = filter('Filter calls', draw);
  const pause = button('Pause', () => {
    frozen = frozen ? null : data.calls;
    fill(pause, frozen ? 'Resume' : 'Pause');
    draw();
  });

  function draw() {
    const fits = matcher(search.value);
    const chosen = (frozen ?? data.calls).filter(c => fits(`${c.tool} ${c.caller} ${c.decision} ${c.outcome}`));
    const none = !data.logged ? 'Calls are shown from the audit log, which "audit": false in the config turns off.'
      : data.calls.length ? 'No call fits the filter.' : 'No calls yet. Each appears here as it ends.';
    fill(callBox, chosen.length ? calls(chosen) : empty(none));
    fill(latencyBox, latency(chosen));
  }

  watch(['servers', 'features'], () => fill(serverBox, servers()));
  watch(['calls', 'logged'], () => frozen || draw());
  return h('div.overview',
    h('div.stack', panel('Servers', null, serverBox), panel('Latency', h('span.muted', 'a dot is a call, the bar the median'), latencyBox)),
    panel('Calls', [search, pause], callBox));
}
