// How numbers are written.
"use strict";

/** @param {number} count */
function formatCount(count) {
	return Math.round(count).toLocaleString("en-US");
}

/** @param {number} count @param {string} noun @param {string} plural */
function formatMany(count, noun, plural = `${noun}s`) {
	return `${formatCount(count)} ${Math.round(count) === 1 ? noun : plural}`;
}

/** @param {number} ns */
function formatTime(ns) {
	const [size, unit] = ns >= 1e9 || !ns ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
	return `${Number((ns / size).toPrecision(4))} ${unit}`;
}

/** For a column, whose figures all have the unit and the decimals that suit their whole.
 * @param {number} ns @param {number} wholeNs */
function formatTimeAmong(ns, wholeNs) {
	const [size, unit] = wholeNs >= 2e10 ? [1e9, "s"] : wholeNs >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
	const decimals = clamp(4 - Math.floor(Math.log10(Math.max(wholeNs / size, 1))), 0, unit === "s" ? 2 : 1);
	const least = 10 ** -decimals;
	return `${ns && ns / size < least / 2 ? `<${least.toFixed(decimals)}` : (ns / size).toFixed(decimals)} ${unit}`;
}

/** @param {number} share */
function formatShare(share) {
	return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/** @param {number} value @param {(size: number) => string} format */
function formatSigned(value, format) {
	return (value > 0 ? "+" : value < 0 ? "−" : "") + format(Math.abs(value));
}
