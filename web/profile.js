// The profile, as src/export/html.c wrote it.
"use strict";

/**
 * @typedef {{name: string, nanoseconds: boolean, weight: number, samples: number,
 *	sampled: boolean, hasStacks: boolean, noise?: NoiseRules}} ProfileEvent
 * @typedef {{name: string, brief: string, image: string, kind: number, isLabel: boolean,
 *	isOwn: boolean}} ProfileFunction
 * @typedef {{path: string, changed?: boolean, lines?: Record<number, string>}} SourceFile
 * @typedef {{event: number, input: number, thread: Thread, first: number, end: number}} Track
 *
 * @typedef {{name: string, start: number, end: number, thread: Thread | null}} Call
 * @typedef {Call & {resource: string, waker: Thread | null, wakerName: string}} Sleep
 *	Its name is that of a system call.
 *
 * @typedef {{event: number, count: number, input: number, pid?: number, tid?: number,
 *	name?: string, process?: string}} StoredTrack
 * @typedef {object} Stored
 * @property {string} title
 * @property {string} [started] In RFC 3339, in UTC; "" if it is unknown.
 * @property {number} stepNs
 * @property {string[]} inputs
 * @property {ProfileEvent[]} events
 * @property {StoredTrack[]} tracks
 * @property {boolean} compares Whether the two inputs are before and after, and are not added up.
 * @property {boolean} ownOnly Whether it was made with --own-code.
 * @property {{kind: string, subject: ?string, share: ?number, message: string,
 *   hint: string}[]} warnings
 * @property {[string, string, string, number, number?][]} functions
 * @property {[number, number, number, string, string?, number?, string?][]} spans
 * @property {SourceFile[]} files
 * @property {string} packed
 */

/** Of enum tacho_site_kind. */
const KIND_PROGRAM = 0, KIND_LIBRARY = 1, KIND_KERNEL = 6, KIND_UNKNOWN = 7, KIND_MARK = 8, KIND_THREAD = 9;
/** By enum tacho_thread_state. */
const STATE_NAMES = ["Running", "Sleeping", "Preempted", "Runnable"];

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

/** Those that look alike become one, as do a function's two builds in a comparison.
 * @param {Stored} stored */
function readFunctions(stored) {
	/** @type {ProfileFunction[]} */
	const functions = [];
	const ids = stored.functions.map(([name, brief, image, kind, label]) => {
		for (let j = functions.length - 1; stored.compares && j >= 0 && functions[j].name === printable(name); j--)
			if (functions[j].image === printable(image) && functions[j].kind === kind)
				return j;
		return functions.push({ name: printable(name), brief: printable(brief || name), image: printable(image),
			kind, isLabel: !!label, isOwn: false }) - 1;
	});
	return { functions, ids };
}

/** Each is a line of a function, either inlined or not.
 * @param {() => number} next @param {number[]} functionIds */
function readSites(next, functionIds) {
	const count = next(), column = () => new Int32Array(count);
	const sites = { count, func: column(), file: column(), line: column(), inlined: column(), own: column() };
	for (let site = 0; site < count; site++) {
		sites.func[site] = functionIds[next()];
		sites.file[site] = next() - 1;
		const word = next();
		sites.line[site] = Math.floor(word / 4);
		sites.own[site] = word >> 1 & 1;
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

class Profile {
	/** @param {Stored} stored @param {() => number} next */
	constructor(stored, next) {
		this.title = printable(stored.title);
		this.started = stored.started || "";
		this.stepNs = stored.stepNs;
		this.inputs = stored.inputs.map(printable);
		this.events = stored.events.length ? stored.events
			: [{ name: "", nanoseconds: true, weight: 0, samples: 0, sampled: true, hasStacks: true }];
		this.compares = stored.compares;
		this.warnings = stored.warnings;
		this.files = stored.files;

		const { functions, ids } = readFunctions(stored);
		this.functions = functions;
		this.sites = readSites(next, ids);
		this.nodes = readNodes(next, this.sites.func);
		this.hasInlined = this.sites.inlined.includes(1);
		this.hasOwn = this.sites.own.includes(1);
		this.ownOnly = stored.ownOnly;
		this.noOwnCode = functions.push({ name: "[no own code]", brief: "[no own code]", image: "", kind: KIND_UNKNOWN,
			isLabel: false, isOwn: false }) - 1;
		this.sites.own.forEach((own, site) => {
			if (own)
				functions[this.sites.func[site]].isOwn = true;
		});

		const count = stored.tracks.reduce((sum, track) => sum + track.count, 0);
		this.samples = {
			node: new Int32Array(count), step: new Uint16Array(count), state: new Uint8Array(count),
			count: new Float64Array(count), weight: new Float64Array(count),
		};
		this.steps = 1;
		this.hasStates = false;
		/** @type {Map<string, Process>} By key. */
		this.processes = new Map();
		/** @type {Map<string, Thread>} */
		this.threads = new Map();
		/** @type {Track[]} */
		this.tracks = [];
		for (const track of stored.tracks)
			this.readTrack(track, next);
		nameProcesses(this);

		/** @type {Map<string, Call[]>} The slowest of each function, the slowest first. */
		this.calls = new Map();
		/** @type {Sleep[]} The longest of those that threads ended, the longest first. */
		this.sleeps = [];
		for (const span of stored.spans.sort((a, b) => b[1] - a[1]))
			this.readSpan(span);
	}

	/** @param {Stored["spans"][0]} span */
	readSpan([end, length, track, rawName, resource, wakerTrack = -1, wakerName = ""]) {
		const [thread, waker] = [track, wakerTrack].map(index => index < 0 ? null : this.tracks[index].thread);
		const name = printable(rawName), call = { name, start: end - length, end, thread };
		if (resource !== undefined) {
			this.sleeps.push({ ...call, resource: printable(resource), waker,
				wakerName: waker ? threadLabel(waker) : printable(wakerName) });
		} else if (this.calls.has(name)) {
			this.calls.get(name)?.push(call);
		} else {
			this.calls.set(name, [call]);
		}
	}

	/** @param {StoredTrack} stored @param {() => number} next */
	readTrack(stored, next) {
		const first = this.tracks.length ? this.tracks[this.tracks.length - 1].end : 0;
		const { event, input, count } = stored;
		const track = { event, input, thread: addThread(this, stored), first, end: first + count };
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
			samples.weight[i] = unusual ? next() * unit : unit;
			if (more & 3)
				this.hasStates = true;
		}
		this.steps = Math.max(this.steps, step + 1);
		this.tracks.push(track);
	}
}
