// How one frame of the flame graph looks.
"use strict";

const FRAME_HEIGHT = 18, FRAME_PADDING = 5, FRAME_BASELINE = 13, FRAME_NOTCH = 6;

class FramePainter {
	/** @param {View} view @param {Frames} frames @param {CanvasRenderingContext2D} context */
	constructor(view, frames, context) {
		this.view = view;
		this.frames = frames;
		this.context = context;
		this.dark = view.isDark();
		this.colours = Object.fromEntries(["ink", "faint", "rule", "paper", "found", "chosen"].map(name =>
			[name, themed(`--${name}`)]));
		context.font = `11px ${themed("--mono")}`;
		this.character = context.measureText("m").width;
	}

	/** @param {Frame} frame */
	colourOf(frame) {
		const change = this.frames.changeOf(frame);
		return change ? colourOfChange(this.dark, change) : colourOfFunction(this.view, this.dark, frame.func);
	}

	/** @param {FrameBox} box @param {boolean} isOutlined */
	paint(box, isOutlined) {
		const { context, colours, view, frames: { focus } } = this, { frame } = box, { found } = view.search;
		const x = Math.round(box.x), y = frame.depth * FLAME_ROW, room = Math.round(box.x + box.width) - x;
		const isChosen = frame.func >= 0 && frame.func === view.state.chosen, isMatch = found && found[frame.func];
		const width = room > 2 ? room - 1 : Math.max(room, Number(isChosen || !!isMatch));
		if (!width)
			return;
		const isFaded = !isChosen && !isMatch && (frame.depth < focus.depth || found);
		// In a comparison, the fill is the result, so the chosen function has only an outline.
		const isFilled = isChosen && !view.profile.compares;
		const { fill, isLight } = this.colourOf(frame), isOnLight = this.dark && isLight && !isFaded && !isMatch;

		context.globalAlpha = !isFaded ? 1 : this.dark && isLight ? 0.25 : 0.4;
		context.fillStyle = isFilled ? colours.chosen : isMatch ? colours.found : fill;
		this.trace(x, y, width, frame.inlined);
		context.fill();
		context.globalAlpha = isFaded ? 0.7 : 1;
		if (width > 4 * this.character + FRAME_PADDING) {
			const name = fitName(view.nameOf(frame.func), Math.floor((width - FRAME_PADDING - 2) / this.character));
			context.fillStyle = isFilled || isOnLight ? colours.paper : colours.ink;
			context.save();
			context.translate(x + FRAME_PADDING, y + FRAME_BASELINE);
			if (frame.inlined)
				context.transform(1, 0, -0.18, 1, 0, 0);
			context.fillText(name, 0, 0, width - FRAME_PADDING);
			context.restore();
		}
		context.globalAlpha = 1;
		if (isOutlined || (isChosen && !isFilled)) {
			context.strokeStyle = isFilled ? themed("--heat") : colours.ink;
			context.lineWidth = 1.5;
			context.beginPath();
			context.roundRect(x + 0.75, y + 0.75, Math.max(width - 1.5, 0.5), FRAME_HEIGHT - 1.5, 2.5);
			context.stroke();
		}
	}

	/** An inlined frame lacks a corner.
	 * @param {number} x @param {number} y @param {number} width @param {boolean} inlined */
	trace(x, y, width, inlined) {
		const { context } = this, notch = Math.min(FRAME_NOTCH, width / 5);
		context.beginPath();
		if (inlined && width > 6)
			for (const [dx, dy] of [[notch, 0], [width, 0], [width, FRAME_HEIGHT], [0, FRAME_HEIGHT], [0, notch]])
				context.lineTo(x + dx, y + dy);
		else if (width > 6)
			context.roundRect(x, y, width, FRAME_HEIGHT, 2.5);
		else
			context.rect(x, y, width, FRAME_HEIGHT);
	}

	/** Left blank, their room would pass for their caller's own time.
	 * @param {Crumbs} crumbs */
	paintCrumbs({ depth, count, x, width }) {
		const { context, colours } = this;
		context.fillStyle = colours.rule;
		context.fillRect(Math.round(x), depth * FLAME_ROW, Math.round(width), FRAME_HEIGHT);
		context.fillStyle = colours.faint;
		if (width > 90)
			context.fillText(`${formatCount(count)} more`, x + FRAME_PADDING, depth * FLAME_ROW + FRAME_BASELINE);
	}
}
