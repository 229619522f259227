import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readSettings, withoutOwnFlags } from '../../src/cli/settings.ts';
import { parseArguments, rawOf, subcommandOf } from '../../src/codex/arguments.ts';
import { loadConfig, override, parseOverride } from '../../src/codex/config.ts';
import { commandLine } from '../../src/codex/launch.ts';
import { TitleFilter } from '../../src/codex/title.ts';
import { scratchFolder } from '../support/files.js';

const parse = line => parseArguments(line.split(' '));

test('parsing loses no argument', () => {
  const word = fc.oneof(fc.string(), fc.constantFrom('-c', '--config=', '-i', '--', '-', '--enable', '-mx', 'exec'));
  fc.assert(
    fc.property(fc.array(word), argv => void expect(rawOf(parseArguments(argv))).toEqual(argv)),
    { seed: 1 },
  );
});

test.each([
  ['-m exec resume', 'resume'],
  ['-i a b -C snapshots exec', 'exec'],
  ['-- exec', undefined],
  ['--cd=x login', 'login'],
])('the subcommand of %s', (line, expected) => {
  expect(subcommandOf(parse(line))).toBe(expected);
});

test('only our own flags are taken out, and every -c goes before the subcommand', () => {
  const args = withoutOwnFlags(
    parse(
      '-cfeatures.file_snapshots=true --enable other exec -c a=1 --disable file_snapshots -c file_snapshots.track_hidden_files=true -- --enable file_snapshots',
    ),
  );
  expect(commandLine(args, ['OURS']).join(' ')).toBe('-c a=1 OURS --enable other exec -- --enable file_snapshots');
});

test('any text stays text in a TOML value', () => {
  fc.assert(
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
    '\ufeffbig = 9223372036854775807\r\nfeatures = {\r\n  "file_snapshots"   = false, # why\r\n}\r\n[ file_snapshots ]\r\ntrack_hidden_files\t=\ttrue',
  );
  fs.writeFileSync(join(home, 'work.config.toml'), 'features.file_snapshots = true');
  const read = args => readSettings(home, loadConfig(home, args), args);
  expect(read([])).toMatchObject({ enabled: false, engine: { trackHidden: true } });
  expect(read(parse('-p work'))).toMatchObject({ enabled: true, engine: { trackHidden: true } });
});

test('our title items are read and taken out, wherever a read ends', () => {
  const output = Buffer.from(
    '漢\x1b[1m\x1b]0;⠋ Ready made | project | 01a2d726-50a3-72d1-b8ac-9b623... | Working\x07after',
  );
  for (let at = 0; at <= output.length; at++) {
    const states = [];
    const titles = new TitleFilter({ thread: true, state: true }, state => states.push(state));
    expect(
      Buffer.concat([output.subarray(0, at), output.subarray(at)].map(piece => titles.filter(piece))).toString(),
    ).toBe('漢\x1b[1m\x1b]0;⠋ Ready made | project\x07after');
    expect(states).toEqual([{ thread: '01a2d726-50a3-72d1-b8ac-9b623', working: true }]);
  }
});
