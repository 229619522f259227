#!/usr/bin/env node
// Before anything that an older Node could fail on halfway.
const OLDEST_NODE = 26;
if (parseInt(process.versions.node, 10) < OLDEST_NODE) {
  console.error(`codexr: needs Node ${OLDEST_NODE} or newer, but ${process.execPath} is ${process.versions.node}.`);
  process.exit(1);
}
module.exports = require('../dist/compiled.cjs').start('main.js');
