// The data that details.rs embeds. A `TextIndex` is a position in the run's `texts`.
/* exported readData */

/** @typedef {number} TextIndex */

/**
 * @typedef {object} Roof A memory level or a data type.
 * @property {string} key
 * @property {string} name
 * @property {string} unit "B" for a memory level.
 * @property {?number} value In GB/s or GOP/s.
 * @property {string} text
 * @property {boolean} dataSheet
 */

/**
 * @typedef {object} Kernel
 * @property {number} id
 * @property {string} name
 * @property {string} label
 * @property {?number} share Percent of all kernel time.
 * @property {string[]} facts
 * @property {?string} op The data type that keeps it busy longest.
 * @property {?TextIndex} notPlotted
 * @property {Partial<Record<string, [value: number, text: string, ofRoof: string]>>} rates By roof.
 * @property {Finding[]} findings
 * @property {[name: string, total: string][]} counters
 * @property {Detail} [detail]
 */

/**
 * @typedef {object} MetricRow
 * @property {string} id
 * @property {TextIndex} name
 * @property {TextIndex} unit
 * @property {TextIndex} about
 * @property {TextIndex} note
 * @property {string[]} values Average, minimum, maximum and peak.
 * @property {?string} pct
 */

/** @typedef {{rule: string, message: string, advice: TextIndex, gain: ?string}} Finding */
/** @typedef {{row: MetricRow, values: Partial<Record<string, string>>}} ChannelColumn */
/** @typedef {{name: string, rows: MetricRow[], channels: ChannelColumn[]}} MetricTable */
/** @typedef {{name: string, missing: ?TextIndex, tables: MetricTable[]}} Block */
/** @typedef {{charts: [title: string, svg: string][], blocks: Block[]}} Detail */
/** @typedef {{name: string, tags: string[], roofs: Roof[], kernels: Kernel[], pooled: ?Detail, texts: string[]}} Run */
/** @typedef {[before: number, after: number][]} Pairs The ids of the kernels that two runs share. */

/** @returns {{runs: Run[], pairs: Pairs[]}} */
function readData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "");
}
