#!/usr/bin/env node
// Stands in for a native solc, so that forge compiles with the npm package and downloads nothing.
const { readFileSync } = require("node:fs");

if (process.argv.includes("--version")) {
  console.log(`Version: ${require("solc/package.json").version}`);
} else {
  process.stdout.write(require("solc").compile(readFileSync(0, "utf8")));
}
