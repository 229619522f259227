import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { codexBin, codexrBin } from '../../scripts/offline/codex-home.ts';
import { isUsable } from '../../scripts/offline/world.ts';
import { answer, createWorld, DOWN, ENTER, ESCAPE, heldStep, RIGHT, start, TAB } from '../support/world.js';

const childrenOf = pid =>
  fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
const codexUnder = pid =>
  childrenOf(pid).find(child => fs.readFileSync(`/proc/${child}/cmdline`, 'utf8').includes('--no-daemon'));
const isAlive = pid => fs.existsSync(`/proc/${pid}/cmdline`) && fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8') !== '';
const sizeOfCodex = (files, pid) => files.sh(`stty size < /proc/${pid}/fd/0`).trim();

/** The pauses are the input under test: they make each piece a read of its own. */
async function pressInPieces(tui, pieces) {
  for (const piece of pieces) {
    tui.child.write(piece);
    await sleep(5);
  }
}

async function openPicker(tui) {
  await tui.enter('/rewind');
  await tui.see('Rewind to before a prompt');
}

test('Enter fires once in each encoding', async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run touch a');
  for (const pieces of [
    ['\r'],
    ['\x1b[13u'],
    ['\x1b[13;129u'],
    ['\x1b[1', '3;1', 'u'],
    ['\x1b[13;1:1u\x1b[13;1:2u\x1b[13;1:3u'],
  ]) {
    tui.paste('/rewind');
    await pressInPieces(tui, pieces);
    await tui.see('[x] remove a');
    tui.press(ESCAPE);
    await tui.until(() => tui.draft === '');
    expect(files.read('a')).toBe('');
  }
});

test('a 100 KB paste with a /rewind line in it is one intact draft', async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run touch a');
  const text = `a log\n/rewind 1\n${'漢字 and a line\n'.repeat(3000)}/rewind\n${'x'.repeat(50_000)}`;
  await pressInPieces(tui, ['\x1b[2', `00~${text.replaceAll('\n', '\r')}\x1b`, '[20', '1~']);
  await tui.see('[Pasted Content');
  const over = world.nextTurnEnd(tui);
  tui.press(ENTER);
  await over;
  expect(JSON.stringify(world.model.requests.at(-1))).toContain(JSON.stringify(text).slice(1, -1));
  expect(files.read('a')).toBe('');
});

test('twenty cancelled pickers leave the screen as it was, and split characters arrive whole', async () => {
  const { world, tui } = await start({ config: { tui: { show_tooltips: false } } });
  await world.turn(tui, 'run touch a');
  await tui.see(/\d\d:\d\d.*Scratch work/);
  const cells = () =>
    Array.from({ length: 40 }, (_, y) =>
      Array.from({ length: 100 }, (_, x) =>
        (cell => `${cell.getChars() || ' '}${cell.getFgColor()},${cell.getBgColor()}`)(
          tui.emulator.buffer.active.getLine(y).getCell(x),
        ),
      ).join(''),
    );
  const visible = () => cells().map(row => row.replace(/ -?\d+,/g, ' '));
  const before = visible();
  for (let i = 0; i < 20; i++) {
    await openPicker(tui);
    tui.press(ESCAPE);
  }
  await tui.until(() => tui.draft === '');
  await expect.poll(visible, { timeout: 10_000 }).toEqual(before);
  await pressInPieces(
    tui,
    [...Buffer.from('漢字😀')].map(byte => Buffer.of(byte)),
  );
  await tui.until(() => tui.draft === '漢字😀');
});

test('Codex ends at the real size after a resize at start and in the picker', async () => {
  const { world, files } = await createWorld();
  const tui = world.open(codexrBin, []);
  tui.resize(90, 30);
  await tui.until(() => isUsable(tui));
  const codex = codexUnder(tui.child.pid);
  expect(sizeOfCodex(files, codex)).toBe('30 90');
  await world.turn(tui, 'hello');
  await openPicker(tui);
  tui.resize(60, 20);
  await tui.until(() => tui.rows.includes('─'.repeat(60)) && tui.rows[19].includes('esc cancel'));
  tui.press(ESCAPE);
  await tui.until(() => sizeOfCodex(files, codex) === '20 60' && tui.draft === '');
});

test('Ctrl-Z returns the shell, and fg redraws at the size of the moment', async () => {
  const { world, files } = await createWorld();
  const shell = world.open('bash', ['--norc'], { env: { PS1: 'shell> ' } });
  await shell.see('shell>');
  shell.press(`${codexrBin}\r`);
  await shell.until(() => isUsable(shell));
  await world.turn(shell, 'hello');
  const codex = codexUnder(childrenOf(shell.child.pid)[0]);
  shell.paste('a draft');
  await shell.until(() => shell.draft);
  shell.press('\x1a');
  await shell.see(/Stopped.*shell>/);
  expect([shell.emulator.buffer.active.type, shell.emulator.modes.sendFocusMode]).toEqual(['normal', false]);
  shell.resize(80, 30);
  shell.press('fg\r');
  await shell.until(() => shell.draft === 'a draft' && sizeOfCodex(files, codex) === '30 80');
  shell.paste(' goes on');
  await shell.until(() => shell.draft === 'a draft goes on');
  await shell.close();
  await shell.until(() => !isAlive(codex));
});

test.each([
  ['codexr', 'SIGTERM', 143],
  ['codexr', 'SIGHUP', 129],
  ['codexr', 'SIGINT', 130],
  ['Codex', 'SIGTERM', 143],
  ['Codex', 'SIGKILL', 137],
])('%s killed by %s with the picker open restores the terminal', async (victim, signal, code) => {
  const { world } = await createWorld();
  const tui = await world.launch(
    ['-c', `before=$(stty -g); ${codexrBin}; echo "code $?"; [ "$before" = "$(stty -g)" ] && echo tty restored`],
    { program: 'sh' },
  );
  await world.turn(tui, 'hello');
  await openPicker(tui);
  const [codexr] = childrenOf(tui.child.pid);
  const children = childrenOf(codexr);
  process.kill(victim === 'codexr' ? codexr : codexUnder(codexr), signal);
  await tui.see(`code ${code} tty restored`);
  const { bracketedPasteMode, sendFocusMode, mouseTrackingMode } = tui.emulator.modes;
  expect([
    tui.emulator.buffer.active.type,
    tui.cursorVisible,
    bracketedPasteMode,
    sendFocusMode,
    mouseTrackingMode,
  ]).toEqual(['normal', true, false, false, 'none']);
  await tui.until(() => !children.some(isAlive));
  expect(fs.readdirSync(`${world.home}/file_snapshots/codexr/hooks`)).toEqual([]);
});

test('/rewind during a turn offers to interrupt, and Esc lets the turn go on', async () => {
  const { world, files, tui } = await start({ seed: { a: '0' } });
  const held = heldStep();
  world.steps.set('wreck', [{ shell: 'rm a' }, held.step]);
  await tui.enter('wreck');
  await tui.until(() => held.reached);
  await answer(tui, '/rewind 1', ['A turn is still running'], ESCAPE);
  await tui.see('esc to interrupt');
  expect(files.state()).toEqual({});
  await answer(tui, '/rewind 1', ['Interrupt it, then rewind']);
  await tui.see('Rewound');
  expect([files.read('a'), tui.draft]).toEqual(['0', 'wreck']);
});

test.each([
  ['pasted', tui => tui.paste('/rewind')],
  ['typed', tui => tui.press('/rewind')],
])('/rewind %s at an approval approves nothing', async (_, write) => {
  const { world, files, tui } = await start({ args: ['-s', 'read-only', '-a', 'on-request'] });
  world.steps.set('ask', [
    { shell: 'touch approved', options: { sandbox_permissions: 'require_escalated', justification: 'test' } },
  ]);
  await tui.enter('ask');
  await tui.see('Would you like to run');
  write(tui);
  tui.press(ENTER);
  await tui.see('Answer or close what Codex is asking first');
  expect(files.state()).toEqual({});
});

test('/rewind in the /rename dialog renames nothing', async () => {
  const { world, tui } = await start();
  await world.turn(tui, 'hello');
  await tui.see('Scratch work');
  await tui.enter('/rename');
  await tui.see('enter submit');
  tui.press('\x15');
  tui.paste('/rewind');
  tui.press(ENTER);
  await tui.see('Answer or close what Codex is asking first');
  tui.press(ESCAPE);
  await tui.until(() => tui.draft === '');
  expect(fs.readFileSync(`${world.home}/session_index.jsonl`, 'utf8')).not.toContain('/rewind');
});

test('typing /rew or /red shows the command, and Tab completes it', async () => {
  const { tui } = await start();
  for (const [typed, hint, whole] of [
    ['/rew', 'go back to before a prompt', '/rewind'],
    ['/red', 'take back the latest rewind', '/redo'],
  ]) {
    tui.paste(typed);
    await tui.see(`${whole} ${hint}`);
    tui.press(TAB);
    await tui.until(() => tui.draft === whole);
    await tui.clear();
    await tui.until(() => !tui.text.includes(hint));
  }
});

test('the picker previews, shows the diff, filters, unticks files and goes back to a step', async () => {
  const { world, files, tui } = await start({ seed: { a: 'old\n', b: 'old\n' } });
  world.steps.set('edit both', [{ shell: 'echo new > a' }, { shell: 'echo new > b' }]);
  await world.turn(tui, 'edit both');
  await world.turn(tui, 'just talk');
  await openPicker(tui);
  await tui.see(/just talk · “Done.” no changes · \d+s ago.*edit both · a, b 2 files \+2 -2/);
  tui.press('/BOTH');
  await tui.see(/Filter: BOTH. › 2\. edit both.*\[x\] restore a \[x\] restore b/);
  tui.press(`${DOWN}d`);
  await tui.see(/would change.* changed a.* changed b.* 1 -new 1 \+old/);
  tui.press('q');
  await tui.see('[x] restore a');
  tui.press(`${TAB}f `);
  await tui.see(/\[code\].*1 file to restore, 1 to keep \[ \] keep a/);
  tui.press(ENTER);
  await tui.see('files only: 1 file restored, 1 kept');
  expect(['a', 'b'].map(files.read)).toEqual(['new\n', 'old\n']);

  await tui.enter('/redo');
  await tui.see('Redone');
  await openPicker(tui);
  tui.press(DOWN + RIGHT + DOWN + DOWN);
  await tui.see(/› └ echo new > b.*Files only: 1 file to restore/);
  tui.press(ENTER);
  await tui.see('Rewound to before step 2');
  expect([...['a', 'b'].map(files.read), tui.draft]).toEqual(['new\n', 'old\n', '']);
});

test('the picker fits 40 columns with CJK and emoji, without colour, and shows escapes as text', async () => {
  const { world, files, tui } = await start({ terminal: { columns: 40, rows: 24, env: { NO_COLOR: '1' } } });
  const prompt = `${'漢字😀'.repeat(12)} end`;
  world.steps.set(prompt, [{ shell: `touch "$(printf 'x\\033]0;pwned\\007')" ${'名'.repeat(40)}.txt` }]);
  await world.turn(tui, prompt);
  await openPicker(tui);
  await tui.see(/漢字😀.*… 2 files \+0 -0 · \d+s .*x␛\]0;pwned␇.*名\.txt.*esc cancel/);
  const top = tui.rows.findIndex(row => row.includes('Rewind to before'));
  for (let y = top; y < 24; y++)
    for (let x = 0; x < 40; x++) expect(tui.emulator.buffer.active.getLine(y).getCell(x).isFgDefault()).toBe(true);
  expect(tui.title).not.toBe('pwned');
  tui.press(ENTER);
  await tui.see('Rewound');
  expect(files.state()).toEqual({});
});

test.each([[undefined], [['app-name', 'project-name']]])(
  'the title is the one that plain Codex sets, with terminal_title %j',
  async items => {
    const { world } = await createWorld({ config: items && { tui: { terminal_title: items } } });
    const titles = [];
    for (const program of [codexBin, codexrBin]) {
      const tui = await world.launch([], { program });
      await world.turn(tui, 'hello', { snapshots: false });
      await tui.see('Scratch work');
      await tui.until(() => !/[⠀-⣿]/.test(tui.title));
      titles.push(tui.title);
    }
    expect(titles[1]).toBe(titles[0]);
  },
);

test('a question that is open when Codex ends does not keep codexr alive', async () => {
  const { world, tui } = await start();
  await world.turn(tui, 'hello');
  fs.writeFileSync(`${world.home}/file_snapshots/codexr/format`, 'codexr-store 99\n');
  await tui.enter('another');
  await tui.see('No snapshot could be taken');
  process.kill(codexUnder(tui.child.pid), 'SIGKILL');
  expect(await tui.until(() => tui.exit)).toMatchObject({ signal: 9 });
});

test('a !command waits for large files with progress, and Esc gives it back', async () => {
  const { world, files } = await createWorld();
  files.sh('git init -q; touch $(seq 400); git add .; truncate -s 20M $(seq 400)');
  const tui = await world.launch();
  await tui.enter('!rm 1');
  await tui.see(/Taking a snapshot first .*Saving large files/);
  tui.press(ESCAPE);
  await tui.until(() => !tui.text.includes('Taking a snapshot'));
  expect([tui.draft, world.model.requests]).toEqual(['!rm 1', []]);
  await tui.close('SIGKILL');
});
