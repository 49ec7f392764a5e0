// What browsers have, and TypeScript 4.8 does not know.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
	constructor(format: "deflate");
}

interface CanvasPath {
	roundRect(x: number, y: number, width: number, height: number, radius: number): void;
}
