// How well the twin's forecasts hold, and what they say that shadow mode would have saved.

/** @import {JobStatus, Savings, Status, View} from './types.js' */
import { interval } from './charts.js';
import { h } from './dom.js';
import { count, figure, moment, percent, seconds, sentence } from './format.js';
import { card, facts, fixed, note, table, tile } from './widgets.js';

/** As for the twin's own test of drift. */
const allowedMiss = 0.05;

/** How far the counters are outside the interval, as a part of their value. @param {JobStatus} job */
function miss({ forecast, iteration_s: measured }) {
  return forecast?.low_s && forecast.high_s && measured ? Math.max(forecast.low_s - measured, measured - forecast.high_s, 0) / measured : 0;
}

/** @param {JobStatus} job */
function row(job) {
  const { name, forecast, iteration_s } = job;
  const tone = miss(job) > allowedMiss ? 'bad' : 'good';
  if (!forecast) return [name, seconds(iteration_s), fixed('none yet', 'faint'), '', ''];
  if (forecast.low_s === null || forecast.high_s === null) return [name, fixed(seconds(iteration_s)), fixed(`about ${seconds(forecast.iteration_s)}`), fixed('too few runs to judge', 'faint'), ''];
  return [
    name, fixed(seconds(iteration_s)), fixed(`${seconds(forecast.low_s)} to ${seconds(forecast.high_s)}`), interval(forecast.low_s, forecast.high_s, iteration_s, tone),
    iteration_s !== null && fixed(miss(job) ? percent(miss(job)) : 'within', tone),
  ];
}

/** @param {Savings} savings */
function savingsCard({ since, gpu_hours, beyond_hurdle_gpu_hours, watched_gpu_hours }) {
  return card('What shadow mode would have saved',
    facts({
      Forecast: h('strong', { id: 'saved' }, `${figure(gpu_hours)} GPU hours`),
      'Less the twin’s doubt': `${figure(beyond_hurdle_gpu_hours)} GPU hours`,
      'Out of': `${figure(watched_gpu_hours)} GPU hours`,
      Since: moment(since),
    }),
    note('The jobs’ GPUs times the forecast gain, for as long as a proposal that cleared its hurdle stood unwritten. It is not a measurement.'));
}

/** @param {Status} status */
function learnedCard({ twin: { calibration, corrected, trouble }, jobs }) {
  const scaled = jobs.flatMap(({ name, forecast }) => (forecast && forecast.compute_factor !== 1 ? [[name, `${figure(forecast.compute_factor)}×`]] : []));
  return card('What it has learned',
    calibration.length > 0
      ? table('calibration', ['From', 'Efficiency', 'Latency', 'Message'], calibration, (regime) =>
        [`${figure(regime.from_bytes / 1e6)} MB`, percent(regime.efficiency), seconds(regime.latency_s), seconds(regime.per_message_s)])
      : note('No calibration: it takes collectives to run at line rate.'),
    scaled.length > 0 && table('compute', ['Job', 'Compute, over the list’s'], scaled, (cells) => cells, 8),
    corrected && h('p', {}, 'A learned correction is in use.'),
    trouble && h('p', { class: 'warn' }, sentence(trouble)));
}

/** A twin that has yet to forecast any job has no error, which is not an error of zero. @param {Status} status */
export const recentError = ({ twin, twin_error, jobs }) => (jobs.length > 0 && twin.forecasts === 0 ? null : twin_error);

/** @type {View} */
export const twinView = {
  title: 'Twin',
  render: ({ status, status: { twin, jobs }, savings }) => [
    h('div', { class: 'tiles' },
      tile('Trusted to steer', twin.wrong ? 'No' : 'Yes', `fitted ${count(twin.fits, 'time')}`, twin.wrong ? 'bad' : 'good'),
      tile('Intervals that held', percent(twin.forecasts ? twin.covered / twin.forecasts : null), `${twin.covered} of ${count(twin.forecasts, 'forecast')}; 90% should`),
      tile('Recent error', percent(recentError(status)), 'beyond what it thought possible'),
      tile('Stated error', percent(twin.error), 'by which it widens its intervals')),
    h('div', { id: 'twin', class: 'split' },
      card('The latest plan’s forecasts against the counters', jobs.length > 0
        ? table('forecasts', ['Job', 'Measured', '90% interval', '', 'Miss'], jobs.toSorted((a, b) => miss(b) - miss(a)), row)
        : note('No job runs. For demands, the recent error is that of the peak utilisation.')),
      h('div', { class: 'stack' }, savingsCard(savings), learnedCard(status))),
  ],
};
