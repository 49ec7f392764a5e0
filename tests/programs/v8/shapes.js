// Stacks whose shapes are known. Usage: node shapes.js SHAPE[,SHAPE...] CPU_MILLISECONDS
// Tests judge stacks by this text: a line that calls a function has its name.
'use strict';
const fs = require('fs');
const { Worker, isMainThread, workerData } = require('worker_threads');
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(process.env.SETTLE_MS || 0));

function spin(a, b) {
  let x = 1;
  for (let i = 0; i < a; i++) x = (x * 31 + i) & 0xffff; // first
  for (let i = 0; i < b; i++) x = (x * 17 + i) & 0xffff; // second
  return x;
}

function first() {
  return spin(400000, 0);
}

function second() {
  return spin(0, 400000);
}

function lines() {
  let x = first();
  x += second();
  return x;
}

function mix(x) {
  return (((x * 31) % 65521) * 17) % 65519;
}

function left(x) {
  return mix(x) + 1;
}

function right(x) {
  return mix(x + 1);
}

function calls() {
  let x = 1;
  for (let i = 0; i < 50000; i++) {
    x = left(x);
    x = right(x, i, i);
  }
  return x;
}

function descend(depth) {
  return depth > 1 ? descend(depth - 1) + 1 : lines();
}

function deep() {
  return descend(300);
}

function compare(a, b) {
  return mix(a) - mix(b);
}

function* count(n) {
  for (let i = 0; i < n; i++) yield mix(i);
}

function Point(x) {
  this.x = mix(x);
}

function fail(x) {
  throw mix(x);
}

function builtins() {
  const numbers = [...count(2000)];
  numbers.sort(compare);
  numbers.map(left);
  for (const x of numbers) Reflect.construct(Point, [x]);
  for (const x of numbers) right.apply(null, [x, x, x, x]);
  for (let i = 0; i < 100; i++) {
    try {
      fail(i);
    } catch { /* expected */ }
  }
}

const kept = [];

function makeClosure(x) {
  return function young() {
    for (let i = 0; i < 200; i++) kept[(x + i * 97) % 50000] = { x, text: [i, x] };
    return mix(x);
  };
}

function garbage() {
  for (let i = 0; i < 200; i++) {
    const young = makeClosure(i * 251);
    young();
  }
}

function invalidate() {
  Point.prototype.step = Math.random();
  Point.prototype[`field${Math.random()}`] = 1;
  return lines();
}

function optimized(point, later) {
  const step = point.step;
  return later ? invalidate() + step : step;
}

// Its frame is deoptimized while it is on the stack. This needs --allow-natives-syntax.
function deoptimized() {
  const optimize = new Function('f', 'p', `%PrepareFunctionForOptimization(f);
    f(p, true); f(p, false); %OptimizeFunctionOnNextCall(f);`);
  const point = new Point(1);
  optimize(optimized, point);
  for (let i = 0; i < 2; i++) optimized(point, true);
}

const text = 'ab'.repeat(300);

function regexp() {
  return /(a|b)*c/.test(text);
}

// (func (export "f") (param i32) (loop (br_if 0 (local.tee 0 (local.get 0) - 1))) (call $back))
const wasmBytes = Buffer.from(
  '0061736d01000000' + '01080260000060017f00' + '020701016d01620000' + '03020101' +
    '07050101660001' + '0a120110000340200041016b22000d000b10000b', 'hex');
let wasmExports;

function wasm() {
  wasmExports = wasmExports ||
    new WebAssembly.Instance(new WebAssembly.Module(wasmBytes), { m: { b: first } }).exports;
  wasmExports.f(2000000); // and then first
}

let generation = 0;

// Each function has the place of one that has been collected. Its caller tells which it must be.
function replaced() {
  const odd = generation++ % 2;
  const made = new Function(`return function ${odd ? 'madeOdd' : 'madeEven'}() { let x = ${odd};
    for (let i = 0; i < 3e6; i++) x = (x * 31 + i) & 0xffff; return x + ${generation}; }`)();
  (odd ? callOdd : callEven)(made);
}

function callOdd(madeOdd) {
  return madeOdd();
}

function callEven(madeEven) {
  return madeEven();
}

function blocked() {
  fs.readSync(0, Buffer.alloc(1));
}

const shapes = { lines, calls, deep, builtins, garbage, deoptimized, regexp, wasm, replaced, blocked };

function repeat(shape, milliseconds) {
  const start = process.cpuUsage().user;
  const began = process.hrtime.bigint();
  let rounds = 0;
  // However slow the machine, there is time for the compilers and the collector to act.
  for (; rounds < 12 || process.cpuUsage().user - start < milliseconds * 1000; rounds++) {
    if (rounds === (shape === 'blocked' ? 0 : 3)) fs.writeSync(1, 'ok\n');
    shapes[shape]();
    if (global.gc) global.gc();
  }
  fs.writeSync(1, `${(rounds * 1e9) / Number(process.hrtime.bigint() - began)} rounds a second\n`);
}

const [wanted, milliseconds] = isMainThread ? process.argv.slice(2) : workerData;
if (wanted === 'workers') {
  for (const one of ['lines', 'deep']) new Worker(__filename, { workerData: [one, milliseconds] });
} else {
  for (const one of wanted.split(',')) repeat(one, milliseconds);
}
