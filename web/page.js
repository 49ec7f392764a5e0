// Starts the page, and runs its header, toolbar and keys.
"use strict";

/** @param {string} selector */
function menu(selector) {
	return /** @type {HTMLSelectElement} */ (part(selector));
}

/** @param {Profile} profile */
function showWarnings({ warnings }) {
	part("#warnings").hidden = !warnings.length;
	part("#warnings summary").append(make("b", "", formatMany(warnings.length, "warning")),
		make("span", "", warnings.map(({ message }) => printable(message)).join(" · ")));
	part("#warnings ul").append(...warnings.map(({ message, hint }) =>
		make("li", "", printable(message), make("span", "", hint && ` — ${printable(hint)}`))));
}

/** @param {View} view */
function runHeader(view) {
	const { profile } = view;
	let listedEvent = -1;
	part("#title").textContent = part("#title").title = profile.title;
	part("#state-choice").hidden = !profile.hasStates;
	profile.events.forEach((event, i) => {
		if (event.samples)
			menu("#event").add(new Option(printable(event.name), String(i)));
	});
	for (const selector of ["#event", "#thread", "#state"]) {
		menu(selector).addEventListener("change", () => {
			view.event = Number(menu("#event").value);
			view.state = Number(menu("#state").value);
			view.track = selector === "#event" ? null : profile.tracks[Number(menu("#thread").value)] || null;
			view.changed("costs");
		});
	}
	view.on(["costs"], () => {
		const event = profile.events[view.event] || { weight: 0, sampled: true };
		const partial = view.track || view.range || view.state >= 0;
		if (listedEvent !== view.event) {
			const indexes = new Map(profile.tracks.map((track, i) => [track, String(i)]));
			menu("#thread").replaceChildren(new Option("All", "-1"));
			for (const track of view.tracks()) {
				const share = formatShare(track.weight / (event.weight || 1));
				menu("#thread").add(new Option(`${track.name} · ${share}`, indexes.get(track)));
			}
			listedEvent = view.event;
		}
		menu("#thread").value = String(view.track ? profile.tracks.indexOf(view.track) : -1);
		part("#summary").textContent = view.formatWeight(view.total[0]) +
			(partial ? ` of ${view.formatWeight(event.weight)}` : "") +
			(event.sampled ? ` · ${formatMany(view.samples, "sample")}` : " in all");
	});
}

/** @param {View} view */
function runSearch(view) {
	const input = /** @type {HTMLInputElement} */ (part("#search"));
	const { functions, nodes } = view.profile;
	const search = () => {
		const query = input.value.trim(), isPattern = /^\/.+\/$/.test(query);
		// Arguments that a short name hides are searched only by a query that has some.
		const key = view.fullNames || (!isPattern && /[<(,]/.test(query)) ? "name" : "brief";
		let pattern = null;
		try {
			pattern = new RegExp(isPattern ? query.slice(1, -1) : query.replace(/\W/g, "\\$&"), "i");
		} catch (error) {
			part("#matched").textContent = "Not a valid pattern";
		}
		const valid = pattern;
		input.setAttribute("aria-invalid", String(!valid));
		view.found = query && valid ? functions.map(func => valid.test(func[key])) : null;
		view.changed("looks");
	};
	input.addEventListener("input", search);
	view.on(["costs", "looks"], () => {
		const { found } = view;
		if (input.getAttribute("aria-invalid") === "true")
			return;
		const [weight] = found ? view.sumOnce(1, node => found[nodes.func[node]] ? 0 : -1) : [0];
		part("#matched").textContent = !found ? "" : weight ? `${formatShare(view.share(weight))} matched` : "No match";
	});
	return { input, search };
}

/** @param {View} view */
function runTheme(view) {
	const preference = matchMedia("(prefers-color-scheme: dark)");
	const kinds = Array.from(new Set(view.profile.functions.map(func => func.kind))).sort();
	const set = (/** @type {boolean} */ dark) => {
		view.dark = document.documentElement.classList.toggle("dark", dark);
		part("#theme").textContent = dark ? "Light" : "Dark";
		part("#legend").replaceChildren(...kinds.filter(kind => kind !== KIND_THREAD).map(kind => {
			const swatch = make("i", "swatch");
			swatch.style.background = view.colour(kind, 8);
			return make("li", "", swatch, KINDS[kind][0]);
		}));
	};
	const change = (/** @type {boolean} */ dark) => {
		set(dark);
		view.changed("looks");
	};
	set(preference.matches);
	preference.addEventListener("change", () => change(preference.matches));
	part("#theme").addEventListener("click", () => change(!view.dark));
}

/** @param {string} selector @param {(on: boolean) => void} act */
function runToggle(selector, act) {
	const button = part(selector);
	button.addEventListener("click", () => {
		const on = button.getAttribute("aria-pressed") !== "true";
		button.setAttribute("aria-pressed", String(on));
		act(on);
	});
}

/** @param {View} view */
function runParts(view) {
	const flame = new Flame(view), timeline = new Timeline(view), table = new FunctionTable(view);
	const { input, search } = runSearch(view), keys = /** @type {HTMLDialogElement} */ (part("#keys"));
	new Detail(view);

	runToggle("#inverted", on => flame.invert(on));
	runToggle("#tall", on => part("main").hidden = on);
	runToggle("#full-names", on => {
		view.fullNames = document.body.classList.toggle("full-names", on);
		search();
	});
	part("#help").addEventListener("click", () => keys.showModal());

	const undo = (/** @type {EventTarget | null} */ target) => {
		if (target === input && !input.value) {
			flame.element.focus();
		} else if (flame.focus !== flame.root && target !== input && target !== timeline.plot) {
			flame.zoom(flame.root);
		} else if (input.value && target !== timeline.plot) {
			input.value = "";
			search();
		} else {
			timeline.select(0, 0);
		}
	};
	/** @type {Record<string, string>} */
	const buttons = { i: "#inverted", n: "#full-names", f: "#tall", d: "#theme", "?": "#help" };
	addEventListener("keydown", event => {
		const typing = event.target === input || event.target instanceof HTMLSelectElement;
		if (keys.open || event.ctrlKey || event.metaKey || event.altKey)
			return;
		if (event.key === "Escape")
			undo(event.target);
		else if (event.key === "Enter" && event.target === input && table.shown.length)
			view.choose(table.shown[0]);
		else if (event.key === "/" && event.target !== input)
			input.select();
		else if (!typing && event.key.toLowerCase() in buttons)
			part(buttons[event.key.toLowerCase()]).click();
		else
			return;
		event.preventDefault();
	});
}

async function start() {
	/** @type {Stored} */
	const stored = JSON.parse(part("#profile").textContent || "");
	const view = new View(new Profile(stored, await unpack(stored.packed)));
	showWarnings(view.profile);
	runTheme(view);
	runHeader(view);
	runParts(view);
	view.changed("costs");
	performance.mark("usable");
}

start().catch(error => {
	part("#summary").textContent = `This page cannot be shown: ${error}`;
	throw error;
});
