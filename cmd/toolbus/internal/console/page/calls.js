// The calls that run or ended last: their table, and their latency.
import { el, fill, h } from './dom.js';
import { latency } from './latency.js';
import { data, watch } from './store.js';
import { button, clock, count, duration, empty, filter, headings, matcher, moment, panel, row, status } from './widgets.js';

const maxRows = 100;
const maxRunningRows = 20;

const callColumns = [['Time', 'time'], ['Tool', 'name'], ['Caller', 'caller'], ['Decision'], ['Outcome'], ['Duration', 'number']];

// What the audit log alone tells of a failure, by the decision or else the outcome. It serves for the calls of other processes.
const generalReasons = new Map(Object.entries({
  deny: 'A rule or another guard denied it.',
  declined: 'It was not approved.',
  refused: 'It needed approval and its client could not be asked, or the guards could not reach their state.',
  withheld: 'Pins or the scan withhold it.',
  limited: 'It exceeded a limit.',
  error: 'The tool reported an error. The audit log does not keep its text.',
  failed: 'The server gave a protocol error, or no answer. The audit log does not keep its text.',
}));

const reasonOf = c => c.reason ?? generalReasons.get(c.decision) ?? generalReasons.get(c.outcome);
const outcomeOf = c => c.outcome === 'none' ? 'stopped' : c.outcome;
const scriptOf = c => c.script && ` in script ${c.script}`;
const durationOf = c => !c.decision ? elapsed(c.ms) : c.outcome === 'none' ? '–' : duration(c.ms);

// wordsOf gives all that a call's row shows, for the filter.
const wordsOf = c => [moment(c.time), c.tool, scriptOf(c), c.arguments, reasonOf(c), c.caller, c.decision, outcomeOf(c), durationOf(c)].join(' ');

const callRow = c => row(callColumns, [
  clock(c.time),
  [c.tool, h('span.muted', scriptOf(c)), c.arguments && h('span.arguments', c.arguments), reasonOf(c) && h('span.why', reasonOf(c))],
  c.caller || '–',
  c.decision === 'allow' ? h('span.muted', 'allow') : c.decision && status(c.decision),
  status(outcomeOf(c)),
  durationOf(c),
]);

const endedRows = calls => calls.slice(-maxRows).reverse().map(callRow);

const runningRows = calls => [
  calls.slice(0, maxRunningRows).map(callRow),
  calls.length > maxRunningRows && row(callColumns, ['', h('span.muted', `and ${count(calls.length - maxRunningRows)} more`), '', '', '', '']),
];

function elapsed(ms) {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

// calls returns two panels, which one filter governs.
export function callPanels() {
  const [latencyBox, running, ended, note] = [h('div.latency'), h('tbody.live'), h('tbody'), empty()];
  const list = h('table.calls', headings(callColumns), running, ended);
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
    const all = (frozen ?? data)[part];
    return search.value ? all.filter(c => fits(wordsOf(c))) : all;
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
