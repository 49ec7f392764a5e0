// Each kind of function spins in turn. A comment gives the name that its line should have.
import vm from 'vm';
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(process.env.SETTLE_MS || 0));
function spin() {
  const start = process.cpuUsage().user;
  while (process.cpuUsage().user - start < 40000) for (let i = 0; i < 1e5; i++);
}

class Account {
  constructor() { spin(); } // Account
  get total() { return spin(); } // get total
  #hidden() { spin(); } // #hidden
  open() { this.#hidden(); } // open
}

const tools = {};
tools.assigned = function () { spin(); }; // tools.assigned
const größe𝒳 = () => spin(); // größe𝒳

async function later() {
  await null;
  spin(); // later
}

const account = new Account();
account.total;
account.open();
tools.assigned();
größe𝒳();
[1].forEach(() => spin()); // (anonymous names.mjs:30)
await later();

// So many variables that the scope keeps their names in a table; and every kind of line ending.
const names = Array.from({ length: 100 }, (_, i) => `v${i}`);
vm.runInThisContext(
  `\r\n\r\u2028\n(function crowded(spin) { let ${names}; spin(); return () => [${names}]; })`,
  { filename: 'made.js', lineOffset: 100 },
)(spin);
