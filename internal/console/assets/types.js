// The answers of the API, as far as the console reads them. openapi.json describes them in full.

/** @typedef {'anonymous' | 'viewer' | 'operator'} Role */
/** @typedef {{name: string, a: number, b: number, a_port: string, b_port: string, rate_bps: number}} Cable */
/** @typedef {{gpus: number, nodes: {name: string, host: number}[], cables: Cable[]}} Topology */
/** @typedef {{percent: (number | null)[], down: number[], dark: number[]}} Loads */
/** @typedef {{name: string, gpus: number, hosts: number[], iteration_s: number | null, ideal_s: number | null, slowdown: number | null}} Job */
/** @typedef {{objective: string, before: number, after: number, gain: number, hurdle: number}} Forecast */
/** @typedef {{since: string, watched_gpu_hours: number, gpu_hours: number, beyond_hurdle_gpu_hours: number}} Savings */
/** @typedef {{name: string, address: string, reporting: boolean, readable: boolean}} Device */
/** @typedef {{name: string, iteration_s: number | null, forecast: {iteration_s: number, low_s: number | null, high_s: number | null, compute_factor: number} | null}} JobStatus */

/**
 * @typedef {object} Twin
 * @property {string} [wrong]
 * @property {string} [trouble]
 * @property {number} error
 * @property {boolean} corrected
 * @property {number} fits
 * @property {number} forecasts
 * @property {number} covered
 * @property {{from_bytes: number, efficiency: number, latency_s: number, per_message_s: number}[]} calibration
 */

/**
 * @typedef {object} Status
 * @property {'shadow' | 'apply'} mode
 * @property {'alone' | 'leader' | 'standby'} role
 * @property {string} [leader]
 * @property {boolean} ready
 * @property {boolean} paused
 * @property {string[]} latched
 * @property {string[]} yielded
 * @property {{element: string, waiting: string[]}[]} drained
 * @property {string} activity
 * @property {number} intervals
 * @property {Device[]} devices
 * @property {Device[]} nics
 * @property {string[]} links_down
 * @property {JobStatus[]} jobs
 * @property {number} twin_error
 * @property {Twin} twin
 * @property {number} routes
 * @property {number} tunnels
 * @property {number} changes
 * @property {number} rollbacks
 * @property {{policy: string, reason: string, accepted: boolean, forecast: Forecast | null} | null} proposal
 * @property {{error?: string} | null} scheduler
 * @property {{since: string, refused?: string} | null} [configuration]
 */

/** @typedef {{access: Role, interval_s: number, age_s: number, status: Status, jobs: Job[], loads: Loads, savings: Savings}} Overview */
/** @typedef {{ports: string[], weight: number}} Way */
/** @typedef {{parent?: string, children: string[]}} Branch */

/**
 * @typedef {object} Edit
 * @property {string} kind
 * @property {string} switch
 * @property {string} [destination]
 * @property {string} [port]
 * @property {string} [job]
 * @property {Way[]} [before]
 * @property {Way[]} [after]
 * @property {number} [from]
 * @property {number} [to]
 * @property {Branch} [old_branch]
 * @property {Branch} [new_branch]
 */

/** @typedef {{policy: string, mode: string, reason: string, forecast: Forecast | null, edits: Edit[]}} Plan */

/**
 * @typedef {object} PastProposal
 * @property {number} number
 * @property {number} [change]
 * @property {string} time
 * @property {string} policy
 * @property {'proposed' | 'declined' | 'changed' | 'kept' | 'regressed' | 'rolled_back'} state
 * @property {string} reason
 * @property {Forecast | null} forecast
 * @property {string} [outcome]
 * @property {string} [undone]
 * @property {number} edit_count
 * @property {Edit[]} [edits]
 */

/** @typedef {{cause: string, cost_s: number, where: string[] | null, evidence: string[] | null, remedy: string, could_also_be?: {cause: string, measure: string}[] | null}} Cause */
/** @typedef {{verdict: string, iteration_s: number | null, ideal_s: number, causes: Cause[] | null, notes?: string[] | null}} Diagnosis */
/** @typedef {{name?: string, before: number | null, after: number | null, repaired: number | null}} Compared */
/** @typedef {{element: string, runs: number, cut_off: boolean, jobs: Compared[], mlu: Compared}} WhatIf */
/** @typedef {{number: number, parameters: Record<string, string | number>, value: number | null, feasible: boolean, error?: string}} Trial */
/** @typedef {{name: string, metric: string, maximize: boolean, budget: number, best?: number, trials: Trial[], error?: string}} Campaign */
/** @typedef {{time: string, kind: string, text: string}} Report */
/** @typedef {{time: string, role: Role, client: string, method: string, path: string, status: number, change?: number, error?: string}} Action */

/**
 * A view is one tab. It may fetch what it needs beyond the overview, and draw once it is in the page.
 * @typedef {object} View
 * @property {string} title
 * @property {(overview: Overview) => Promise<void>} [refresh]
 * @property {(overview: Overview, topology: Topology) => Node[]} render
 * @property {(overview: Overview, topology: Topology) => void} [draw]
 */

export {};
