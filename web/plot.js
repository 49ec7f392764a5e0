// The bars in the timeline's lanes: each step's weight by state, and behind it what the zoom and the state leave out.
"use strict";

const LANE_HEIGHT = 17, LANE_GAP = 3, NARROWEST_BAR = 2;
/** From the floor of a lane up: the number of a state, and its colour.
 * @type {[number, string][]} */
const STATE_COLOURS = [[0, "--heat"], [2, "--preempted"], [3, "--runnable"], [1, "--idle"]];
const LEFT_OUT = STATE_COLOURS.length;

class LanePlot {
	/** @param {View} view @param {Lane[]} lanes @param {number} width */
	constructor(view, lanes, width) {
		const { profile: { samples, steps, tracks }, selected: { mask }, state, tree } = view;
		this.view = view;
		this.width = width;
		this.stepsInBar = Math.ceil(NARROWEST_BAR * steps / width);
		this.bars = Math.ceil(steps / this.stepsInBar);
		/** For each lane, a row of bars for each state, and one for what is left out. */
		this.rows = lanes.map(lane => ({ lane, weights: new Float64Array(this.bars * (LEFT_OUT + 1)) }));
		/** Of those rows, the ones that are drawn anywhere. */
		this.present = new Uint8Array(LEFT_OUT + 1);

		/** @type {Map<Thread, Float64Array[]>} */
		const targets = new Map();
		for (const { lane, weights } of this.rows)
			for (const thread of lane.threads)
				targets.set(thread, [...targets.get(thread) || [], weights]);
		for (const { thread, first, end } of tracks.filter(track => track.event === state.event)) {
			for (const weights of targets.get(thread) || []) {
				for (let i = first; i < end; i++) {
					const counts = (state.state < 0 || samples.state[i] === state.state) &&
						(!mask || mask[tree.nodeOf[samples.node[i]]]);
					const row = counts ? samples.state[i] : LEFT_OUT;
					weights[row * this.bars + Math.floor(samples.step[i] / this.stepsInBar)] += samples.weight[i];
					this.present[row] = 1;
				}
			}
		}
	}

	/** The height of the highest bar.
	 * @param {Float64Array} weights */
	peakOf(weights) {
		const sums = new Float64Array(this.bars);
		weights.forEach((weight, i) => sums[i % this.bars] += weight);
		return Math.max(...sums);
	}

	/** Lanes of one thread share a scale, and so do processes of several.
	 * @param {CanvasRenderingContext2D} context @param {number} firstRow */
	draw(context, firstRow) {
		const { bars, rows, view: { state, profile } } = this, peaks = [0, 0, 0];
		const xOf = (/** @type {number} */ bar) => Math.round(Math.min(1, bar * this.stepsInBar / profile.steps) * this.width);
		const scaleOf = (/** @type {Lane} */ lane) => !lane.holder ? 0 : lane.threads.length > 1 ? 1 : 2;
		const layers = [...STATE_COLOURS, /** @type {[number, string]} */ ([LEFT_OUT, "--left-out"])]
			.filter(([row]) => this.present[row]).map(([row, colour]) => ({ row, colour: themed(colour) }));
		for (const { lane, weights } of rows)
			peaks[scaleOf(lane)] = Math.max(peaks[scaleOf(lane)], this.peakOf(weights));
		rows.forEach(({ lane, weights }, i) => {
			const floor = (firstRow + i + 1) * LANE_HEIGHT - 1, scale = (LANE_HEIGHT - LANE_GAP) / peaks[scaleOf(lane)];
			const below = new Float64Array(bars);
			context.globalAlpha = lane.threads.every(thread => isInChoice(state, thread)) ? 1 : 0.3;
			for (const { row, colour } of layers) {
				context.fillStyle = colour;
				for (let bar = 0; bar < bars; bar++) {
					const weight = weights[row * bars + bar], height = Math.max(weight * scale, below[bar] ? 0 : 1);
					if (weight)
						context.fillRect(xOf(bar), floor - (below[bar] += height), xOf(bar + 1) - xOf(bar), height);
				}
			}
		});
		context.globalAlpha = 1;
	}

	/** A name and a colour for each kind of bar. */
	legend() {
		const { profile, state } = this.view, { name, nanoseconds } = profile.events[state.event];
		const leftOut = state.state < 0 ? "Outside the zoom"
			: this.view.selected.mask ? "Other states and stacks" : "Other states";
		return [...STATE_COLOURS.filter(([row]) => this.present[row]).map(([row, colour]) =>
			[profile.hasStates || nanoseconds ? STATE_NAMES[row] : printable(name), `var(${colour})`]),
		...this.present[LEFT_OUT] ? [[leftOut, "var(--left-out)"]] : []];
	}
}
