// What must be said above every view: that the data is stale, and what holds the daemon back.

/** @import {Status} from './types.js' */
import { h } from './dom.js';
import { count, list, seconds, sentence } from './format.js';
import { redraw, state } from './state.js';

const silenceS = 6;
const missedIntervals = 3;

/** Why what the page shows is not the present, or ''. */
export function staleness() {
  const { overview, failure, heardMs } = state;
  if (!overview) return failure;
  const waitedS = Math.round((performance.now() - heardMs) / 1000);
  if (failure || waitedS > silenceS) return `${failure || 'the daemon is slow to answer'}. This is how things stood ${seconds(waitedS)} ago`;
  if (overview.age_s > missedIntervals * overview.interval_s + 2) return `the control loop has seen nothing new for ${seconds(overview.age_s)}`;
  return overview.status.ready ? '' : 'no switch is reporting';
}

/** @param {Status} status */
function warnings(status) {
  const silent = [...status.devices, ...status.nics].filter((device) => !device.reporting).map((device) => device.name);
  return [
    status.role === 'standby' && `This daemon stands by. The leader is ${status.leader ?? 'not known'}.`,
    status.paused && 'Paused: no new change is made. Routes still leave failed links.',
    status.ready && silent.length > 0 && `No telemetry from ${count(silent.length, 'device')}: ${list(silent)}.`,
    status.scheduler?.error && `The job list may be stale: ${status.scheduler.error}`,
    status.configuration?.refused && `A reload was refused, and the old configuration stays: ${status.configuration.refused}`,
    status.twin.wrong && `The twin is wrong, and does not steer: ${status.twin.wrong}.`,
    status.latched.length > 0 && `Latched off until you resume: ${list(status.latched)}.`,
    status.yielded.length > 0 && `Changed by somebody else, and left alone until you resume: ${list(status.yielded)}.`,
    status.drained.length > 0 && `Drained: ${list(status.drained.map((drain) => drain.element + (drain.waiting.length ? ' (not yet in force)' : '')))}.`,
  ];
}

export function alerts() {
  const [stale, { notice, overview }] = [staleness(), state];
  const dismiss = () => {
    state.notice = null;
    redraw();
  };
  return [
    stale && h('p', { id: 'stale', class: 'alert bad' }, h('strong', {}, 'Stale. '), sentence(stale)),
    ...(overview ? warnings(overview.status) : []).map((text) => text && h('p', { class: 'alert warn' }, text)),
    notice && h('p', { id: 'notice', class: `alert ${notice.tone}` }, `${notice.text} `, h('button', { class: 'link', onclick: dismiss }, 'Dismiss')),
  ];
}
