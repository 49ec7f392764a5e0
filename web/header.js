// The top of the page: its title, total and warnings, and the menus that choose samples.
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
function showSummary(view) {
	const { costs, samples } = view.selected, event = view.profile.events[view.state.event];
	const change = costs.change(measure => measure.total[0], view.selected.mask ? "frames" : "total");
	if (change) {
		part("#summary").replaceChildren(make("b", verdictOf(change), describeChange(view, change)));
		return;
	}
	part("#summary").replaceChildren(make("b", "", view.formatWeight(costs.whole)),
		(costs.whole < event.weight ? ` of ${view.formatWeight(event.weight)}` : "") +
		(event.sampled ? ` · ${formatMany(samples, "sample")}` : " in all"));
}

/** Each process, with its threads under it.
 * @param {View} view */
function runThreadMenu(view) {
	/** @type {{holder: Process | Thread | null, label: string}[]} */
	let choices = [];
	const select = menu("#thread");
	select.addEventListener("change", () => view.set(choiceOf(choices[select.selectedIndex].holder)));
	view.on(["event", "process", "thread"], () => {
		const { thread, process } = view.state, chosen = thread ?? process;
		choices = [{ holder: null, label: "All" }, ...view.processes.flatMap(({ process, threads }) => [
			{ holder: process, label: processLabel(process) },
			...threads.length === 1 && (threads[0].isMain || !process.note) ? []
				: threads.map(holder => ({ holder, label: `\u2003${threadLabel(holder)}` }))])];
		if (!choices.some(choice => choice.holder === chosen))
			choices.push({ holder: chosen, label: thread ? threadLabel(thread) : process ? processLabel(process) : "" });
		while (select.length > choices.length)
			select.remove(select.length - 1);
		select.append(...choices.slice(select.length).map(() => new Option()));
		select.selectedIndex = choices.findIndex(choice => choice.holder === chosen);
		part("#thread-choice").hidden = view.profile.compares || (choices.length < 3 && !chosen);
	});
	view.on(COST_KEYS, () => Array.from(select.options).forEach((option, i) => {
		const { holder, label } = choices[i], text = holder ? `${label} · ${formatShare(view.selected.shareOf(holder))}` : label;
		if (option.textContent !== text)
			option.textContent = text;
	}));
}

/** @param {View} view */
function runHeader(view) {
	const { profile } = view;
	part("#title").textContent = part("#title").title = profile.title;
	part("#started").textContent = profile.started.replace(/T(\d+:\d+).*/, " $1 UTC");
	part("#started").title = `Recorded at ${profile.started}`;
	showWarnings(profile);
	profile.events.forEach((event, i) => {
		if (event.samples)
			menu("#event").add(new Option(printable(event.name), String(i)));
	});
	menu("#event").addEventListener("change", () => {
		const event = Number(menu("#event").value);
		const hasChoice = profile.tracks.some(track => track.event === event && isInChoice(view.state, track.thread));
		view.set({ event, ...hasChoice ? {} : choiceOf(null) });
	});
	part("#state-choice").hidden = !profile.hasStates;
	menu("#state").addEventListener("change", () => view.set({ state: Number(menu("#state").value) }));
	view.on(["event", "state"], () => {
		menu("#event").value = String(view.state.event);
		menu("#state").value = String(view.state.state);
	});
	view.on(COST_KEYS, () => showSummary(view));
	runThreadMenu(view);
}
