// Usage: node scripts/artifacts.cjs write|check DIRECTORY CONTRACT...
// Keeps what Python needs of forge's output: the ABI, the words for each error, and the code.
const { readFileSync, writeFileSync } = require("node:fs");

function artifact(name) {
  const { abi, bytecode, userdoc } = JSON.parse(readFileSync(`out/${name}.sol/${name}.json`));
  const errors = Object.entries(userdoc.errors ?? {}).map(([id, [{ notice }]]) => [id, notice]);
  const kept = { abi, messages: Object.fromEntries(errors), bytecode: bytecode.object };
  return `${JSON.stringify(kept, null, 1)}\n`;
}

const [action, directory, ...names] = process.argv.slice(2);
for (const name of names) {
  const path = `${directory}/${name}.json`;
  if (action === "write") {
    writeFileSync(path, artifact(name));
  } else if (readFileSync(path, "utf8") !== artifact(name)) {
    console.error(`${path} does not match its source: run \`make -C contracts artifacts\``);
    process.exitCode = 1;
  }
}
