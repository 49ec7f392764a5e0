// Processes, their threads, and what they are called. Folded text is one process with one thread.
"use strict";

/**
 * @typedef {object} Process
 * @property {string} key What the address calls it.
 * @property {string[]} names In the order in which it had them: exec gives another.
 * @property {string} note Its id, and its input if there are several.
 * @property {Thread[]} threads
 *
 * @typedef {{key: string, name: string, note: string, isMain: boolean, process: Process}} Thread
 */

/** @param {Profile} profile @param {StoredTrack} track */
function addThread({ processes, threads, inputs }, { input, pid, tid, name, process: processName }) {
	const keyOf = (/** @type {number | undefined} */ id) => `${input ? `${input}.` : ""}${id ?? 0}`;
	const noteOf = (/** @type {number | undefined} */ id) =>
		id === undefined ? "" : `${id}${inputs.length > 1 ? ` in ${inputs[input]}` : ""}`;
	const process = processes.get(keyOf(pid)) ||
		{ key: keyOf(pid), names: [printable(processName ?? inputs[input])], note: noteOf(pid), threads: [] };
	// In a long recording, an id can pass to a thread of another process.
	const isReused = threads.has(keyOf(tid)) && threads.get(keyOf(tid))?.process !== process;
	const key = isReused ? `${keyOf(tid)}.${pid}` : keyOf(tid);
	const thread = threads.get(key) ||
		{ key, name: printable(name ?? inputs[input]), note: noteOf(tid), isMain: pid === tid, process };
	if (!threads.has(key))
		process.threads.push(thread);
	processes.set(process.key, process);
	threads.set(key, thread);
	return thread;
}

/** A stack starts with the name that its thread had then. The main thread's give a process its earlier names.
 * And the graph is of processes, so a pool of threads with names of their own is not cut into pieces.
 * @param {Profile} profile */
function nameProcesses({ tracks, samples, nodes, functions }) {
	const rootOf = new Int32Array(nodes.count);
	for (let root = 1; root < nodes.count; root = nodes.end[root])
		rootOf.fill(functions[nodes.func[root]].kind === KIND_THREAD ? root : 0, root, nodes.end[root]);

	/** @type {Map<number, string | null>} For each root; null if processes of several names share it. */
	const owners = new Map();
	for (const { thread, first, end } of [...tracks].sort((a, b) => Number(b.thread.isMain) - Number(a.thread.isMain))) {
		const { names } = thread.process;
		for (let i = first, last = 0; i < end; i++) {
			const root = rootOf[samples.node[i]];
			if (!root || root === last)
				continue;
			last = root;
			const { name } = functions[nodes.func[root]];
			if (thread.isMain && !names.includes(name))
				names.splice(-1, 0, name);
			const owner = names.includes(name) ? name : names[names.length - 1];
			owners.set(root, owners.has(root) && owners.get(root) !== owner ? null : owner);
		}
	}

	const ids = new Map(Array.from(owners.keys(), root => [functions[nodes.func[root]].name, nodes.func[root]]));
	for (const [root, name] of owners) {
		if (name === null)
			continue;
		nodes.func[root] = ids.get(name) ?? functions.push({ ...functions[nodes.func[root]], name, brief: name }) - 1;
		ids.set(name, nodes.func[root]);
	}
}

/** @param {Process} process */
function processName({ names }) {
	return names.join(" → ");
}

/** @param {Process} process */
function processLabel(process) {
	return processName(process) + (process.note && ` (${process.note})`);
}

/** @param {Thread} thread */
function threadLabel({ name, note }) {
	return name + (note && ` (${note})`);
}

/** The processes that have samples of an event, each with its threads that do. The heaviest come first.
 * @param {Profile} profile @param {number} event */
function listProcesses({ tracks, samples }, event) {
	/** @type {Map<Thread | Process, number>} */
	const weights = new Map();
	/** @type {Set<Process>} */
	const processes = new Set();
	for (const { thread, first, end } of tracks.filter(track => track.event === event)) {
		const weight = samples.weight.subarray(first, end).reduce((sum, each) => sum + each, 0);
		for (const holder of [thread, thread.process])
			weights.set(holder, (weights.get(holder) || 0) + weight);
		processes.add(thread.process);
	}
	const heaviestFirst = (/** @type {Thread | Process} */ a, /** @type {Thread | Process} */ b) =>
		(weights.get(b) || 0) - (weights.get(a) || 0);
	return Array.from(processes).sort(heaviestFirst).map(process =>
		({ process, threads: process.threads.filter(thread => weights.has(thread)).sort(heaviestFirst) }));
}
