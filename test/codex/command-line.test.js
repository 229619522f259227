import fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readSettings, withoutOwnFlags } from '../../src/cli/settings.ts';
import { parseArguments, positionalsOf, rawOf, subcommandOf } from '../../src/codex/arguments.ts';
import { loadConfig, override, parseOverride } from '../../src/codex/config.ts';
import { causeIn } from '../../src/codex/app-server.ts';
import { commandLine } from '../../src/codex/launch.ts';
import { scratchFolder } from '../support/files.js';

const parse = line => parseArguments(line.split(' '));

test('parsing loses no argument', async () => {
  const word = fc.oneof(fc.string(), fc.constantFrom('-c', '--config=', '-i', '--', '-', '--enable', '-mx', 'exec'));
  await fc.assert(
    fc.property(fc.array(word), argv => void expect(rawOf(parseArguments(argv))).toEqual(argv)),
    { seed: 1 },
  );
});

test.each([
  ['-m exec resume', 'resume'],
  ['-i a b -C snapshots exec', 'exec'],
  ['-- exec', undefined],
  ['--cd=x login', 'login'],
  ['--title exec --base fork --commit resume review', 'review'],
])('the subcommand of %s', (line, expected) => {
  expect(subcommandOf(parse(line))).toBe(expected);
});

test.each([
  ['exec review --base main --title fix', ['exec', 'review']],
  ['exec review --commit abc look', ['exec', 'review', 'look']],
  ['exec resume -i a.png ID prompt', ['exec', 'resume', 'ID', 'prompt']],
  ['e fork -i a.png ID', ['e', 'fork', 'ID']],
  ['exec -i a.png b.png', ['exec']],
])('the positional arguments of %s', (line, expected) => {
  expect(positionalsOf(parse(line)).map(({ value }) => value)).toEqual(expected);
});

test.each([
  ['WARNING: no PATH aliases\nError: bad config\n', 'Error: bad config'],
  ["warning: old\nerror: unexpected argument\n\nUsage: codex\nFor more, try '--help'.\n", 'error: unexpected argument'],
  ['it broke\n\x1b[2m2027-01-01T00:00:00Z\x1b[0m \x1b[33m WARN\x1b[0m closing\n', 'it broke'],
  ['WARNING: only this\n', undefined],
])('a warning is not given as the cause of a failure: %j', (output, cause) => {
  expect(causeIn(output)).toBe(cause);
});

test('only our own flags are taken out, and every -c goes before the subcommand', () => {
  const args = withoutOwnFlags(
    parse(
      '-cfeatures.file_snapshots=true --enable other exec -c a=1 --disable file_snapshots -c file_snapshots.track_hidden_files=true -- --enable file_snapshots',
    ),
  );
  expect(commandLine(args, ['OURS']).join(' ')).toBe('-c a=1 OURS --enable other exec -- --enable file_snapshots');
});

test('any text stays text in a TOML value', async () => {
  await fc.assert(
    fc.property(
      fc.string({ unit: 'binary' }),
      text => void expect(parseOverride(override('a.b', [{ key: text }])[1])).toEqual({ a: { b: [{ key: text }] } }),
    ),
    { seed: 2, numRuns: 500 },
  );
});

test('config.toml is read as people save it, under its profile', () => {
  const home = scratchFolder();
  fs.writeFileSync(
    join(home, 'config.toml'),
    '\ufeffbig = 9223372036854775807\r\nfeatures = {\r\n  "file_snapshots"   = false, # why\r\n}\r\n[ file_snapshots ]\r\ntrack_hidden_files\t=\tfalse',
  );
  fs.writeFileSync(join(home, 'work.config.toml'), 'features.file_snapshots = true');
  const read = args => readSettings(home, loadConfig(home, args), args);
  expect(read([])).toMatchObject({ enabled: false, engine: { trackHidden: false } });
  expect(read(parse('-p work'))).toMatchObject({ enabled: true, engine: { trackHidden: false } });
});
