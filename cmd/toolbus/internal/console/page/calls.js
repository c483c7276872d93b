// The calls that run or ended last: their table, and their latency.
import { el, fill, h } from './dom.js';
import { latency } from './latency.js';
import { data, watch } from './store.js';
import { button, clock, count, duration, empty, filter, headings, matcher, panel, row, status } from './widgets.js';

const maxRows = 100;
const maxRunningRows = 20;

const callColumns = [['Time', 'time'], ['Tool', 'name'], ['Caller', 'wide'], ['Decision', 'wide'], ['Outcome'], ['Duration', 'number']];

const endedRows = calls => calls.slice(-maxRows).reverse().map(c => row(callColumns, [
  clock(c.time), [c.tool, c.script && h('span.muted', ` in script ${c.script}`), c.arguments && h('span.arguments', c.arguments)], c.caller || '–',
  c.decision === 'allow' ? h('span.muted', 'allow') : status(c.decision),
  c.outcome === 'none' ? h('span.muted', 'stopped') : status(c.outcome), c.outcome === 'none' ? '–' : duration(c.ms),
]));

const runningRows = calls => [
  calls.slice(0, maxRunningRows).map(c => row(callColumns, [clock(c.time), c.tool, c.caller || '–', '', status(c.outcome), elapsed(c.ms)])),
  calls.length > maxRunningRows && row(callColumns, ['', h('span.muted', `and ${count(calls.length - maxRunningRows)} more`), '', '', '', '']),
];

function elapsed(ms) {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

// calls returns two panels, which one filter governs.
export function callPanels() {
  const [latencyBox, running, ended, note] = [h('div.latency'), h('tbody.live'), h('tbody'), empty()];
  const list = h('table', headings(callColumns), running, ended);
  const callBox = el('div.scroll', { tabindex: 0, role: 'group', 'aria-label': 'Latest calls' }, list, note);
  let frozen = null;
  const search = filter('Filter calls', draw);
  const pause = button('Pause', () => {
    frozen = frozen ? null : { ...data };
    fill(pause, frozen ? 'Resume' : 'Pause');
    draw();
  });

  function chosen(part) {
    const fits = matcher(search.value);
    return (frozen ?? data)[part].filter(c => fits(`${c.tool} ${c.caller} ${c.decision ?? ''} ${c.outcome}`));
  }

  // These rows change each second, so they are drawn apart: a selection in the others stays.
  function drawRunning() {
    fill(running, runningRows(chosen('running')));
    list.hidden = !running.firstChild && !ended.firstChild;
    note.hidden = data.logged && !list.hidden;
    fill(note, !data.logged ? 'Calls that have ended are shown from the audit log, which "audit": false in the config turns off.'
      : data.calls.length || data.running.length ? 'No call fits the filter.' : 'No calls yet.');
  }

  function draw() {
    const calls = chosen('calls');
    fill(ended, endedRows(calls));
    fill(latencyBox, latency(calls));
    drawRunning();
  }

  watch(['calls', 'logged'], () => frozen || draw());
  watch(['running'], () => frozen || drawRunning());
  return {
    latency: panel('Latency', h('span.muted', 'a dot is a call, the bar the median'), latencyBox),
    table: panel('Calls', [search, pause], callBox),
  };
}
