// The first view: the main figures, the map, and the cables that need a look.

/** @import {Job, Overview, Topology, View} from './types.js' */
import { bar } from './charts.js';
import { h } from './dom.js';
import { count, factor, figure, list, percent, toneOf } from './format.js';
import { drawMap, layoutButton, map } from './map.js';
import { loadOf } from './paint.js';
import { redraw, state } from './state.js';
import { recentError } from './twin.js';
import { askWhatIf, whatIfCard } from './whatif.js';
import { fixed, steady, table, tile } from './widgets.js';

let search = '';

/** Each job counts by its GPUs, as it does for the policies. @param {Job[]} jobs */
function meanSlowdown(jobs) {
  const measured = jobs.filter((job) => job.slowdown !== null);
  const gpus = measured.reduce((sum, job) => sum + job.gpus, 0);
  return gpus ? measured.reduce((sum, job) => sum + job.gpus * (job.slowdown ?? 0), 0) / gpus : null;
}

/** @param {Overview} overview @param {Topology} topology */
function tiles({ jobs, status, savings, loads }, { cables, gpus }) {
  const [slowdown, busyGPUs] = [meanSlowdown(jobs), jobs.reduce((sum, job) => sum + job.gpus, 0)];
  const peak = loads.percent.reduce((most, load) => (load === null ? most : Math.max(most ?? 0, load)), null);
  const gain = status.proposal?.accepted ? status.proposal.forecast?.gain : undefined;
  return h('div', { class: 'tiles' },
    gpus > 0
      ? tile('Mean job slowdown', factor(slowdown), `${count(jobs.length, 'job')} on ${busyGPUs.toLocaleString('en')} of ${count(gpus, 'GPU')}`, toneOf(slowdown))
      : tile('Peak utilisation', peak === null ? '–' : `${peak}%`, 'of the busiest link'),
    tile('Cables down', String(status.links_down.length), list(status.links_down, 2) || `of ${(cables.length - loads.dark.length).toLocaleString('en')}`, status.links_down.length ? 'bad' : ''),
    gain === undefined
      ? tile('Entries in force', (status.routes + status.tunnels).toLocaleString('en'), `${count(status.changes, 'change')}, ${count(status.rollbacks, 'rollback')}`)
      : tile('Gain on offer', percent(gain), `by ${status.proposal?.policy}; see Proposals`, 'accent'),
    gpus > 0 && tile('Would have saved', `${figure(savings.gpu_hours)} GPU h`, 'by proposals that were not written'),
    tile('Twin’s recent error', percent(recentError(status)), status.twin.wrong ? 'it does not steer' : 'beyond what it thought possible', status.twin.wrong ? 'bad' : ''));
}

/** Those that are down come first, and then the fullest. @param {Overview} overview @param {Topology} topology */
function cableList({ loads }, { cables, nodes }) {
  const [down, dark, wanted] = [new Set(loads.down), new Set(loads.dark), search.trim().toLowerCase()];
  const urgency = cables.map((_, cable) => (down.has(cable) ? 1e6 : loadOf(loads, cable) ?? -1));
  const matches = (/** @type {number} */ cable) => `${cables[cable].name} ${nodes[cables[cable].b].name}`.toLowerCase().includes(wanted);
  const listed = [...cables.keys()].filter((cable) => !dark.has(cable) && (!wanted || matches(cable))).sort((a, b) => urgency[b] - urgency[a]);
  const filter = (/** @type {Event} */ event) => {
    search = /** @type {HTMLInputElement} */ (event.target).value;
    redraw();
  };
  return h('section', { id: 'cables', class: 'card' },
    h('div', { class: 'row' }, h('h2', {}, 'Busiest cables'), h('input', { type: 'search', size: 14, value: search, placeholder: 'Find  /', 'aria-label': 'Find cables', oninput: filter })),
    table('cable-list', ['Cable', 'Load', ''], steady('cable-list', listed, (cable) => cable), (cable) => {
      const [load, { name }] = [urgency[cable], cables[cable]];
      const button = h('button', { class: 'link', title: 'What if it fails?', onclick: () => askWhatIf(name) }, name);
      if (down.has(cable) || load < 0) return [button, load < 0 ? fixed('unknown', 'faint') : fixed('down', 'bad'), ''];
      return [button, `${load}%`, bar(load / 100, load < 70 ? 'accent' : load < 90 ? 'warn' : 'bad')];
    }, 10));
}

/** @param {Job[]} jobs */
function jobPicker(jobs) {
  const pick = (/** @type {Event} */ event) => {
    state.mappedJob = /** @type {HTMLSelectElement} */ (event.target).value;
    redraw();
  };
  return jobs.length > 0 && h('select', { 'aria-label': 'Pick out a job’s hosts', onchange: pick },
    h('option', { value: '' }, 'All jobs'), jobs.map(({ name }) => h('option', { value: name, selected: name === state.mappedJob }, name)));
}

/** @type {View} */
export const fabricView = {
  title: 'Fabric',
  render: (overview, topology) => [
    tiles(overview, topology),
    h('div', { id: 'fabric', class: 'split' },
      h('section', { class: 'card' },
        h('div', { class: 'row' },
          h('h2', {}, `${count(overview.status.devices.length, 'switch', 'switches')}, ${count(topology.cables.length - overview.loads.dark.length, 'cable')}`), jobPicker(overview.jobs), layoutButton(topology)),
        map(overview, topology)),
      h('div', { class: 'stack' }, whatIfCard(), cableList(overview, topology))),
  ],
  draw: drawMap,
};
