// The first view: servers, latency and the calls that run or ended last.
import { callPanels } from './calls.js';
import { fill, h } from './dom.js';
import { data, watch } from './store.js';
import { count, empty, panel, status, table } from './widgets.js';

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

export function overview() {
  const serverBox = h('div');
  const calls = callPanels();
  watch(['servers', 'features'], () => fill(serverBox, servers()));
  return h('div.overview', h('div.stack', panel('Servers', null, serverBox), calls.latency), calls.table);
}
