// The fields of the API's answers that the frame, the overview and the streams read. /openapi.json lists all fields.

/**
 * @typedef {object} Status
 * @property {string} region
 * @property {string[]} members
 * @property {boolean} [limited]
 * @property {string} [node]
 * @property {string} [leader]
 * @property {string[]} [removing]
 * @property {string[]} [away]
 * @property {Absence[]} [absences]
 * @property {Peer[]} peers
 * @property {number} unsettled_events
 * @property {string[]} waiting_for
 * @property {Alarm[]} alarms
 * @property {{rule: string, events: number, reached: string}[]} computing
 * @property {Watermark[]} watermarks
 * @property {{reason: string, state: string, detail: string, received_bytes: number, total_bytes: number}} [standby]
 * @property {number} time_in_queue_seconds
 * @property {number} events_per_second
 * @property {Queue[]} [behind]
 * @property {number} [more_behind]
 */

/**
 * @typedef {object} Peer
 * @property {string} region
 * @property {"up" | "catching-up" | "down"} state
 * @property {number} lag_events
 * @property {number} lag_seconds
 * @property {number} [seconds_left]
 * @property {number} catch_up_events_per_second
 * @property {number} events_per_second
 * @property {"agrees" | "differs" | "unknown"} [digest]
 * @property {number} [digest_lag_seconds]
 */

/** @typedef {{region: string, since: string, until?: string, held?: boolean, late_events: number, changed_keys: number, changed_results: number}} Absence */
/** @typedef {{code: string, since: string, detail: string}} Alarm */
/** @typedef {{rule: string, watermark: string | null, held_by: string[], members: {region: string, watermark: string | null, idle: boolean, away?: boolean}[]} & Omissions} Watermark */
/** @typedef {{left_out?: {rejected: number, late: number}, unread?: string[] | null}} Omissions */

/**
 * @typedef {object} Queue
 * @property {"link" | "fold" | "source" | "sink" | "consumer" | "group"} kind
 * @property {string} [stream]
 * @property {string} name
 * @property {string} [region]
 * @property {string} [filter]
 * @property {number} time_in_queue_seconds
 * @property {number} [target_seconds]
 * @property {number} [breach_ratio]
 * @property {string} [why]
 * @property {number} [seconds_left]
 */

/**
 * @typedef {object} Stream
 * @property {string} name
 * @property {boolean} derived
 * @property {boolean} keyed
 * @property {string} [latest]
 * @property {number} [target_seconds]
 * @property {number} time_in_queue_seconds
 * @property {number} [breach_ratio]
 * @property {number} consumers
 * @property {number} groups
 */

/** @typedef {{id: string, source: string, type: string, subject?: string, time?: string, stamp?: string, originregion?: string, originseq?: string, data?: unknown}} CloudEvent */
/** @typedef {{name: string, url: string, cut: boolean}} DemoRegion */

export {};
