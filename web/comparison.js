// A comparison of two inputs: how a cost changed, and whether that is more than noise.
"use strict";

/**
 * @typedef {{deviations: number, runDeviation: number, leastSamplingShare: number,
 *	sides: {whole: number, period: number}[]}} NoiseRule As struct tacho_noise.
 * @typedef {{total: NoiseRule, rows: NoiseRule, frames: NoiseRule}} NoiseRules
 *	The more things are judged together, the further one of them strays by chance.
 * @typedef {{before: number, after: number, isNoise: boolean}} Change
 */

/** As tacho_noise_judge.
 * @param {NoiseRule} rule @param {number} before @param {number} after @returns {Change} */
function judgeChange({ deviations, runDeviation, leastSamplingShare, sides }, before, after) {
	let variance = (runDeviation * (before + after) / 2) ** 2;
	[before, after].forEach((amount, side) => {
		const { whole, period } = sides[side];
		variance += amount * period * Math.max(1 - amount / Math.max(whole, 1), leastSamplingShare);
	});
	return { before, after, isNoise: Math.abs(after - before) <= deviations * Math.sqrt(variance) };
}

class Comparison {
	/** @param {Measure} before @param {Measure} after @param {NoiseRules} rules */
	constructor(before, after, rules) {
		this.before = before;
		this.after = after;
		this.rules = rules;
	}

	/** @param {Uint8Array} mask */
	only(mask) {
		return new Comparison(this.before.only(mask), this.after.only(mask), this.rules);
	}

	/** @param {(measure: Measure) => ArrayLike<number>} sumsOf @param {keyof NoiseRules} rule */
	changes(sumsOf, rule) {
		const before = sumsOf(this.before), after = sumsOf(this.after);
		return (/** @type {number} */ key) => judgeChange(this.rules[rule], before[key], after[key]);
	}
}

/** @param {Profile} profile @param {Tree} tree @param {Track[]} tracks @param {State} state */
function compareSamples(profile, tree, tracks, state) {
	const [before, after] = [0, 1].map(input =>
		measureSamples(profile, tree, tracks.filter(track => track.input === input), state));
	return new Comparison(before, after, /** @type {NoiseRules} */ (profile.events[state.event].noise));
}

/** Noise has a ~, as in `tacho diff`.
 * @param {View} view @param {Change} change */
function formatChange(view, { before, after, isNoise }) {
	return (isNoise && before !== after ? "~ " : "") + formatSigned(after - before, size => view.formatAmount(size));
}

/** @param {Change} change */
function formatRelativeChange({ before, after }) {
	return !before ? "new" : !after ? "gone" : formatSigned(after / before - 1, formatShare);
}

/** @param {View} view @param {Change} change */
function describeChange(view, change) {
	const { before, after, isNoise } = change;
	return `${view.formatWeight(before)} → ${view.formatWeight(after)}` +
		(before === after ? "" : `, ${formatRelativeChange(change)}${isNoise ? ", within noise" : ""}`);
}

/** A class of theme.css.
 * @param {Change} change */
function verdictOf({ before, after, isNoise }) {
	return isNoise ? "noise" : after > before ? "worse" : "better";
}
