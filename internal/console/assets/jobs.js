// Each job's slowdown, as the counters show it.

/** @import {Job, View} from './types.js' */
import { sparkline } from './charts.js';
import { h } from './dom.js';
import { count, factor, seconds, toneOf } from './format.js';
import { redraw, state } from './state.js';
import { askWhy, whyCard } from './why.js';
import { card, fixed, note, steady, table } from './widgets.js';

let search = '';
/** @type {Map<string, number>} the rows' places, which hold still while somebody may be aiming at one */
let places = new Map();

/** @param {Job[]} jobs */
function slowestFirst(jobs) {
  const latest = (/** @type {Job} */ job) => state.trends.get(job.name)?.at(-1) ?? 0;
  if (!document.querySelector('#job-list:hover, #job-list:focus-within')) {
    places = new Map(jobs.toSorted((a, b) => latest(b) - latest(a)).map((job, place) => [job.name, place]));
  }
  return jobs.toSorted((a, b) => (places.get(a.name) ?? jobs.length) - (places.get(b.name) ?? jobs.length));
}

/** @param {Job} job */
function row({ name, gpus, iteration_s, ideal_s, slowdown }) {
  const tone = toneOf(slowdown);
  return [
    name, gpus.toLocaleString('en'), h('strong', { class: tone, 'data-slowdown': name }, factor(slowdown)), sparkline(state.trends.get(name) ?? [], tone),
    fixed(seconds(iteration_s)), fixed(seconds(ideal_s), 'faint'),
    h('button', { 'data-why': name, 'aria-label': `Why is ${name} slow?`, onclick: () => askWhy(name) }, 'Why?'),
  ];
}

/** @type {View} */
export const jobsView = {
  title: 'Jobs',
  render({ jobs, status }) {
    if (jobs.length === 0) return [card('No jobs', note(status.scheduler ? 'The job list is empty.' : 'The daemon has no job list. Give its configuration a scheduler.'))];
    const filter = (/** @type {Event} */ event) => {
      search = /** @type {HTMLInputElement} */ (event.target).value;
      redraw();
    };
    const listed = slowestFirst(jobs).filter((job) => job.name.toLowerCase().includes(search.trim().toLowerCase()));
    return [h('div', { id: 'jobs', class: 'split even' },
      h('section', { class: 'card' },
        h('div', { class: 'row' }, h('h2', {}, `${count(jobs.length, 'job')}, the slowest first`), h('input', { type: 'search', value: search, placeholder: 'Find  /', 'aria-label': 'Find jobs', oninput: filter })),
        table('job-list', ['Job', 'GPUs', 'Slowdown', 'Lately', 'Iteration', 'Uncontended', ''], steady('job-list', listed, (job) => job.name), row),
        note('Times come from port counters, and are measured afresh after each change to the fabric.')),
      whyCard())];
  },
};
