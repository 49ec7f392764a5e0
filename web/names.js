// How names are written, and cut to fit.
"use strict";

/** These say nothing without what they belong to: operators, lambdas and closures. */
const NAMELESS = /^(operator\b|[{<]|func\d+$|\d+$)/;

/** Shows controls and direction overrides as escapes, as the terminal does.
 * @param {string} name */
function printable(name) {
	return name.replace(/[^ -~\u00a0-\u2027\u202f-\u2065\u206a-\uffff]/g, character =>
		Array.from(new TextEncoder().encode(character), byte =>
			`\\x${byte.toString(16).padStart(2, "0")}`).join(""));
}

/** Where a name can start and still say what it is: at 0, and after each of its outer scopes.
 * @param {string} name */
function nameStarts(name) {
	const starts = [0];
	for (let at = 0, depth = 0; at < name.length; at++) {
		if ("<({[".includes(name[at]))
			depth++;
		else if (">)}]".includes(name[at]))
			depth--;
		else if (!depth && name.startsWith("::", at) && at + 2 < name.length)
			starts.push(++at + 1);
	}
	return starts.filter(start => !start || !NAMELESS.test(name.slice(start)));
}

/** Where there is little room, a name's last part says more than its namespaces.
 * @param {string} name @param {number} room In characters. */
function fitName(name, room) {
	if (name.length <= room)
		return name;
	const starts = nameStarts(name);
	const rest = name.slice(starts.find(start => name.length - start <= room) ?? starts[starts.length - 1]);
	return rest.length > room ? `${rest.slice(0, room - 1)}…` : rest;
}

/** The same for an element: its namespaces are faint, and are the first to give way.
 * @param {string} name */
function makeName(name) {
	const start = nameStarts(name).pop();
	return make("span", "name", make("span", "scopes", make("bdi", "", name.slice(0, start))),
		make("span", "last", name.slice(start)));
}

/** @param {string} path */
function baseName(path) {
	return path.slice(path.lastIndexOf("/") + 1);
}
