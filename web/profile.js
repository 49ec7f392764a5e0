// The profile, as src/export/html.c wrote it.
"use strict";

/**
 * @typedef {{name: string, nanoseconds: boolean, weight: number, samples: number,
 *	sampled: boolean}} ProfileEvent
 * @typedef {{name: string, brief: string, image: string, kind: number,
 *	isLabel: boolean}} ProfileFunction
 * @typedef {{path: string, changed?: boolean, lines?: Record<number, string>}} SourceFile
 * @typedef {{event: number, name: string, first: number, end: number, weight: number}} Track
 *
 * A thread is known by the name of its tracks; "" is one that has none.
 * @typedef {{name: string, start: number, end: number, thread: string}} Call
 * @typedef {Call & {resource: string, waker: string}} Sleep Its name is that of a system call.
 *
 * @typedef {object} Stored
 * @property {string} title
 * @property {number} stepNs
 * @property {ProfileEvent[]} events
 * @property {{event: number, name: string, count: number}[]} tracks
 * @property {{kind: string, subject: ?string, share: ?number, message: string,
 *   hint: string}[]} warnings
 * @property {[string, string, string, number, number?][]} functions
 * @property {[number, number, number, string, string?, number?, string?][]} spans
 * @property {SourceFile[]} files
 * @property {string} packed
 */

/** By enum tacho_site_kind: what the legend says, hue, range of hues, saturation.
 * @type {[string, number, number, number][]} */
const KINDS = [["Program", 12, 24, 92], ["Library", 42, 14, 80], ["JIT", 110, 40, 48],
	["Python", 96, 30, 56], ["Java", 150, 24, 50], ["JavaScript", 268, 30, 62],
	["Kernel", 196, 26, 70], ["Unknown", 30, 1, 8], ["Truncated", 340, 1, 70], ["Thread", 225, 1, 18]];
const KIND_MARK = 8, KIND_THREAD = 9;

/** @param {string} packed @returns {Promise<() => number>} Gives the numbers in turn. */
async function unpack(packed) {
	const text = atob(packed), deflated = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++)
		deflated[i] = text.charCodeAt(i);
	const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
	const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
	let at = 0;
	return () => {
		let value = 0, scale = 1;
		for (; bytes[at] >= 128; scale *= 128)
			value += (bytes[at++] - 128) * scale;
		return value + bytes[at++] * scale;
	};
}

/** Each is a line of a function.
 * @param {() => number} next */
function readSites(next) {
	const count = next(), column = () => new Int32Array(count);
	const sites = { func: column(), file: column(), line: column(), inlined: column() };
	for (let site = 0; site < count; site++) {
		sites.func[site] = next();
		sites.file[site] = next() - 1;
		const word = next();
		sites.line[site] = word >>> 1;
		sites.inlined[site] = word & 1;
	}
	return sites;
}

/** The call tree. Node 0 is its root, and the nodes from n + 1 up to end[n] are those below n.
 * @param {() => number} next @param {Int32Array} funcOfSite */
function readNodes(next, funcOfSite) {
	const count = next(), column = () => new Int32Array(count);
	const nodes = { count, parent: column(), end: column().fill(count), site: column(), func: column() };
	nodes.site[0] = nodes.func[0] = -1;
	for (let node = 1; node < count; node++) {
		const word = next();
		let parent = node - 1;
		for (let climb = word & 1 ? next() : 0; climb > 0; climb--) {
			nodes.end[parent] = node;
			parent = nodes.parent[parent];
		}
		nodes.parent[node] = parent;
		nodes.site[node] = word >>> 1;
		nodes.func[node] = funcOfSite[word >>> 1];
	}
	return nodes;
}

/** For each node, the one whose own cost its samples are: for a wait, the call that blocked.
 * @param {ReturnType<typeof readNodes>} nodes @param {ProfileFunction[]} functions */
function findLeaves({ count, parent, func }, functions) {
	const leafOf = new Int32Array(count);
	for (let node = 1; node < count; node++) {
		const above = parent[node];
		const isBeyond = above && (leafOf[above] !== above || functions[func[node]].isLabel);
		leafOf[node] = isBeyond ? leafOf[above] : node;
	}
	return leafOf;
}

class Profile {
	/** @param {Stored} stored @param {() => number} next */
	constructor(stored, next) {
		this.title = printable(stored.title);
		this.stepNs = stored.stepNs;
		this.events = stored.events;
		this.warnings = stored.warnings;
		this.files = stored.files;
		/** @type {ProfileFunction[]} In order of name. */
		this.functions = stored.functions.map(([name, brief, image, kind, label]) =>
			({ name: printable(name), brief: printable(brief || name), image: printable(image), kind,
				isLabel: !!label }));
		this.sites = readSites(next);
		this.nodes = readNodes(next, this.sites.func);
		this.leafOf = findLeaves(this.nodes, this.functions);

		const count = stored.tracks.reduce((sum, track) => sum + track.count, 0);
		this.samples = {
			node: new Int32Array(count), step: new Uint16Array(count), state: new Uint8Array(count),
			count: new Float64Array(count), weight: new Float64Array(count),
		};
		this.steps = 1;
		this.hasStates = false;
		/** @type {Track[]} */
		this.tracks = [];
		for (const track of stored.tracks)
			this.readTrack(track, next);

		/** @type {Map<string, Call[]>} The slowest of each function, the slowest first. */
		this.calls = new Map();
		/** @type {Sleep[]} The longest of those that threads ended, the longest first. */
		this.sleeps = [];
		for (const span of stored.spans.sort((a, b) => b[1] - a[1]))
			this.readSpan(span);
	}

	/** @param {Stored["spans"][0]} span */
	readSpan([end, length, track, rawName, resource, waker = -1, wakerName = ""]) {
		const name = printable(rawName), thread = track < 0 ? "" : this.tracks[track].name;
		const call = { name, start: end - length, end, thread };
		if (resource !== undefined) {
			this.sleeps.push({ ...call, resource: printable(resource),
				waker: waker < 0 ? printable(wakerName) : this.tracks[waker].name });
		} else if (this.calls.has(name)) {
			this.calls.get(name)?.push(call);
		} else {
			this.calls.set(name, [call]);
		}
	}

	/** @param {Stored["tracks"][0]} stored @param {() => number} next */
	readTrack({ event, name, count }, next) {
		const first = this.tracks.length ? this.tracks[this.tracks.length - 1].end : 0;
		const track = { event, name: printable(name), first, end: first + count, weight: 0 };
		const samples = this.samples, unit = next();
		let node = 0, step = 0;
		for (let i = first; i < track.end; i++) {
			const word = next(), unusual = word & 1, more = unusual ? next() : 0;
			node = (more >> 2 ? 0 : node) + (word >>> 1);
			step += more >> 2;
			samples.node[i] = node;
			samples.step[i] = step;
			samples.state[i] = more & 3;
			samples.count[i] = unusual ? next() : 1;
			track.weight += samples.weight[i] = unusual ? next() * unit : unit;
			if (more & 3)
				this.hasStates = true;
		}
		this.steps = Math.max(this.steps, step + 1);
		this.tracks.push(track);
	}
}
