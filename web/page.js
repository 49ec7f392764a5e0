// Starts the page. Its parts draw in the order in which they are made, so those that move others come first.
"use strict";

async function start() {
	/** @type {Stored} */
	const stored = JSON.parse(part("#profile").textContent || "");
	const view = new View(new Profile(stored, await unpack(stored.packed)));
	document.body.classList.toggle("compares", view.profile.compares);
	runTheme(view);
	runSwitches(view);
	runHeader(view);
	runLink(view);
	runSearch(view);
	runScope(view);
	new Timeline(view);
	new Flame(view);
	runKeys(view, new FunctionTable(view));
	new Detail(view);
	new SourcePane(view);
	view.announce(view.spelling.entries.map(([key]) => key));
	view.tidyAddress();
	performance.mark("usable");
}

start().catch(error => {
	part("#summary").textContent = `This page cannot be shown: ${error}`;
	throw error;
});
