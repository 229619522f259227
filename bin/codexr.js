#!/usr/bin/env node
module.exports = require('../dist/compiled.cjs').start('main.js');
