// The colours of frames: by the kind of their code, or in a comparison by their change.
"use strict";

/** By enum tacho_site_kind: what the legend says, a hue, and how vivid it is, from 0 to 1.
 * @type {[string, number, number][]} */
const KINDS = [["Program", 56, 1], ["Library", 86, 0.42], ["JIT", 125, 0.75], ["Python", 152, 0.9], ["Java", 182, 0.8],
	["JavaScript", 345, 0.8], ["Kernel", 238, 0.66], ["Unknown", 60, 0.06], ["Truncated", 15, 0.5], ["Process", 265, 0.14]];
const WORSE_HUE = 25, BETTER_HUE = 245, NOISE_HUE = 265, HUE_VARIETY = 7;

/** @typedef {{fill: string, isLight: boolean}} Tint */

/** The more vivid, the further it is from the paper.
 * @param {boolean} dark @param {number} hue @param {number} vivid @returns {Tint} */
function tint(dark, hue, vivid) {
	return { isLight: !dark, fill: dark ? `oklch(${0.335 + 0.14 * vivid} ${0.125 * vivid} ${hue})`
		: `oklch(${0.94 - 0.125 * vivid} ${0.122 * vivid} ${hue})` };
}

/** On dark paper a dark orange is brown and a dark yellow is mud, so vivid kinds stay light, and libraries are grey.
 * @param {boolean} dark @param {number} hue @param {number} vivid @param {number} shade Near 1. @returns {Tint} */
function tintOfKind(dark, hue, vivid, shade = 1) {
	if (vivid >= 0.7)
		return dark ? { isLight: true, fill: `oklch(${0.84 - 0.1 * shade} ${0.125 * vivid * shade} ${hue})` }
			: tint(dark, hue, vivid * shade);
	if (Math.abs(hue - KINDS[KIND_LIBRARY][1]) > HUE_VARIETY)
		return tint(dark, hue, vivid * shade);
	return { isLight: !dark, fill: dark ? `oklch(${0.29 + 0.26 * vivid * shade} ${0.045 * vivid} 270)`
		: `oklch(${0.975 - 0.135 * vivid * shade} ${0.125 * vivid * shade} ${hue / 2 + 42})` };
}

/** The user's own code stands out from the libraries that are compiled into it, or are in its language.
 * @param {Profile} profile @param {number} func @returns {[string, number, number]} */
function kindOf({ functions, hasOwn }, func) {
	const { kind, isOwn } = functions[func] || { kind: KIND_THREAD, isOwn: false }, [name, hue, vivid] = KINDS[kind];
	if (hasOwn && kind <= KIND_LIBRARY)
		return isOwn ? ["Own code", KINDS[KIND_PROGRAM][1], 1] : KINDS[KIND_LIBRARY];
	return hasOwn && !isOwn && kind < KIND_KERNEL ? [`${name} library`, hue, vivid * 0.42] : KINDS[kind];
}

/** Neighbours differ a little.
 * @param {View} view @param {boolean} dark @param {number} func */
function colourOfFunction(view, dark, func) {
	const [, hue, vivid] = kindOf(view.profile, func), variety = Math.imul(func, 0x9e3779b1) >>> 8;
	return tintOfKind(dark, hue + variety % (2 * HUE_VARIETY + 1) - HUE_VARIETY, vivid, 0.82 + (variety >>> 8) % 8 * 0.035);
}

/** @param {boolean} dark @param {Change} change */
function colourOfChange(dark, { before, after, isNoise }) {
	return isNoise ? tint(dark, NOISE_HUE, 0.04)
		: tint(dark, after > before ? WORSE_HUE : BETTER_HUE, 0.4 + 0.8 * Math.abs(after - before) / Math.max(before, after));
}

/** @param {View} view */
function graphLegend(view) {
	const { profile, state } = view, dark = view.isDark();
	/** @type {Map<string, [string, number, number]>} */
	const kinds = new Map();
	const seen = new Uint8Array(profile.functions.length);
	for (let node = 1; node < view.tree.count; node++)
		seen[view.tree.func[node]] = 1;
	seen.forEach((isSeen, func) => {
		if (isSeen && profile.functions[func].kind !== KIND_THREAD)
			kinds.set(kindOf(profile, func)[0], kindOf(profile, func));
	});
	const entries = !profile.compares
		? Array.from(kinds.values()).sort((a, b) => b[2] - a[2])
			.map(([name, hue, vivid]) => [name, tintOfKind(dark, hue, vivid).fill])
		: [["More", tint(dark, WORSE_HUE, 1).fill], ["Less", tint(dark, BETTER_HUE, 1).fill],
			["Within noise", tint(dark, NOISE_HUE, 0.04).fill]];
	return [...entries, ...view.tree.inlined.includes(1) ? [["Inlined", "var(--faint)", "inlined"]] : [],
		...view.search.found ? [["Match", "var(--found)"]] : [], ...state.chosen >= 0 ? [["Chosen", "var(--chosen)"]] : []];
}
