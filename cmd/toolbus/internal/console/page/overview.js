// The first view: servers, latency and the calls that run or ended last.
import { callPanels } from './calls.js';
import { h } from './dom.js';
import { keptServers } from './kept.js';
import { servers } from './servers.js';

export function overview() {
  const calls = callPanels();
  return h('div.overview', h('div.stack', servers(), keptServers(), calls.latency), calls.table);
}
