// All that the user has chosen, as one object, and its spelling in the address.
"use strict";

/**
 * @typedef {object} State
 * @property {number} event
 * @property {Process | null} process
 * @property {Thread | null} thread
 * @property {[number, number] | null} range In steps, without the second.
 * @property {number} state Of the threads; -1 for any.
 * @property {number[]} zoom The functions that stacks start with.
 * @property {number[]} leaf The zoom of the inverted graph: the functions that they end with, from the leaf up.
 * @property {string} search
 * @property {number} chosen A function; -1 leaves it to the table's first.
 * @property {boolean} inverted
 * @property {boolean} inlined Whether inlined frames are shown.
 * @property {boolean} own Whether only the user's own frames are.
 * @property {boolean} fullNames
 * @property {boolean} expanded
 * @property {string} side In a comparison, what the widths of frames are.
 * @property {string} sort A column, after "-" if its usual order is reversed.
 * @property {Process[]} flipped Those whose threads are shown or folded, against the default.
 * @property {string} theme "" follows the system.
 *
 * @typedef {keyof State} StateKey
 */

/** `read` gives undefined for text that means nothing in this profile.
 * @template T
 * @typedef {{initial: T, write: (value: T) => string, read: (text: string) => T | undefined}} Field */

/** Functions are known by a hash of their names, so a link still works when the page is made again. */
class FunctionKeys {
	/** @param {ProfileFunction[]} functions */
	constructor(functions) {
		this.functions = functions;
		/** @type {string[]} */
		this.keys = [];
		/** @type {Map<string, number>} */
		this.ids = new Map();
	}

	fill() {
		for (const { name, image, kind } of this.functions.slice(this.keys.length)) {
			const text = `${kind}${name} ${image}`;
			let hash = 0x811c9dc5;
			for (let i = 0; i < text.length; i++)
				hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193) >>> 0;
			while (this.ids.has(hash.toString(36)))
				hash++;
			this.ids.set(hash.toString(36), this.keys.push(hash.toString(36)) - 1);
		}
		return this;
	}

	/** @param {number} func */
	keyOf(func) {
		return func < 0 ? "" : this.fill().keys[func];
	}

	/** @param {string} key */
	idOf(key) {
		return this.fill().ids.get(key);
	}
}

/** @template T @param {T} initial @param {[string, T][]} choices @returns {Field<T>} */
function choiceField(initial, choices) {
	return {
		initial,
		write: value => choices.find(choice => choice[1] === value)?.[0] ?? "",
		read: text => choices.find(choice => choice[0] === text)?.[1],
	};
}

/** @param {string} initial @param {string[]} words */
function wordField(initial, words) {
	return choiceField(initial, words.map(word => [word, word]));
}

/** @param {boolean} initial @param {boolean} applies */
function switchField(initial, applies = true) {
	return choiceField(initial, applies ? [["0", false], ["1", true]] : []);
}

/** @template {{key: string}} T @param {Map<string, T>} all @returns {Field<T | null>} */
function keyedField(all) {
	return { initial: null, write: value => value ? value.key : "", read: text => all.get(text) };
}

/** It is read as far as it makes sense.
 * @template T @param {(value: T) => string} write @param {(text: string) => T | undefined} read
 * @returns {Field<T[]>} */
function listField(write, read) {
	return {
		initial: [],
		write: values => values.map(write).join("-"),
		read(text) {
			const values = text.split("-").map(read), known = values.indexOf(undefined);
			return /** @type {T[]} */ (known < 0 ? values : values.slice(0, known));
		},
	};
}

/** In milliseconds, as the length of a step depends on the recording.
 * @param {Profile} profile @returns {Field<State["range"]>} */
function rangeField({ steps, stepNs }) {
	return {
		initial: null,
		write: range => range ? range.map(step => step * stepNs / 1e6).join("-") : "",
		read(text) {
			const [, start, end] = (/^([\d.]+)-([\d.]+)$/.exec(text) || []).map(ms => Number(ms) * 1e6 / stepNs);
			const from = Math.floor(start), to = Math.min(Math.ceil(end), steps);
			return steps > 1 && from < to ? [from, to] : undefined;
		},
	};
}

class StateSpelling {
	/** @param {Profile} profile */
	constructor(profile) {
		const keys = new FunctionKeys(profile.functions), { compares } = profile;
		const path = listField((/** @type {number} */ func) => keys.keyOf(func), key => keys.idOf(key));
		const names = profile.events.map(({ name }, i, all) =>
			all.findIndex(each => each.name === name) < i ? `${name}.${i}` : name);
		const events = profile.events.flatMap(({ samples }, i) =>
			samples ? [/** @type {[string, number]} */ ([names[i], i])] : []);
		const columns = [...compares ? ["change", "before", "after"] : ["self"], "total", "name", "image"];
		/** @type {{[Key in StateKey]: Field<State[Key]>}} */
		this.fields = {
			event: choiceField(events.length ? events[0][1] : 0, events),
			process: keyedField(compares ? new Map() : profile.processes),
			thread: keyedField(compares ? new Map() : profile.threads),
			range: rangeField(profile),
			state: choiceField(-1, profile.hasStates ? STATE_NAMES.map((name, i) => [name.toLowerCase(), i]) : []),
			zoom: path,
			leaf: path,
			search: { initial: "", write: text => text, read: text => text },
			chosen: { initial: -1, write: func => keys.keyOf(func), read: key => keys.idOf(key) },
			inverted: switchField(false),
			inlined: switchField(true, profile.hasInlined),
			own: switchField(false, profile.hasOwn && !profile.ownOnly),
			fullNames: switchField(false),
			expanded: switchField(false),
			side: wordField("change", compares ? ["before", "after", "change"] : []),
			sort: wordField(columns[0], columns.flatMap(column => [column, `-${column}`])),
			flipped: listField(process => process.key, key => profile.processes.get(key)),
			theme: wordField("", ["light", "dark"]),
		};
		this.entries = /** @type {[StateKey, Field<any>][]} */ (Object.entries(this.fields));
	}

	/** The keys whose values differ.
	 * @param {State} a @param {State} b */
	differences(a, b) {
		return this.entries.filter(([key, { write }]) => a[key] !== b[key] && write(a[key]) !== write(b[key]))
			.map(([key]) => key);
	}

	/** Only what is not the default.
	 * @param {State} state */
	write(state) {
		return String(new URLSearchParams(this.differences(state, this.read("")).map(key =>
			[key, /** @type {Field<any>} */ (this.fields[key]).write(state[key])])));
	}

	/** @param {string} text */
	read(text) {
		const given = new URLSearchParams(text);
		return /** @type {State} */ (Object.fromEntries(this.entries.map(([key, { read, initial }]) =>
			[key, (given.has(key) ? read(given.get(key) || "") : undefined) ?? initial])));
	}
}
