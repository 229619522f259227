import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { highlightedCommand } from '../../src/codex/composer.ts';
import { override } from '../../src/codex/config.ts';
import { TitleFilter, titleItems } from '../../src/codex/title.ts';
import { Tui } from '../../src/codex/tui.ts';
import { Display } from '../../src/terminal/display.ts';
import { misleadingLine, PHRASES } from '../support/misleading-text.js';
import { createWorld, ENTER, ESCAPE, threadOf } from '../support/world.js';

/** What codexr would believe, given all that the real Codex has written to `terminal` so far. */
function observe(terminal, config) {
  const display = new Display({ columns: 100, rows: 40 }, () => undefined);
  const tui = new Tui({ launch: { config } }, display);
  const titles = new TitleFilter(titleItems(config).addedActivity, title => tui.retitle(title));
  let read = 0;
  return async () => {
    display.show(titles.filter(Buffer.from(terminal.output.slice(read))));
    read = terminal.output.length;
    await display.until(() => true, 1000);
    const { composer, title, inDialog, backgroundCommands } = tui;
    const highlighted = composer && highlightedCommand(display.mirror.screen, composer);
    const { text, vim, side, covered } = composer ?? {};
    return { ...title, inDialog, backgroundCommands, highlighted, text, vim, side, covered };
  };
}

test.each([
  ['as it comes', {}],
  ['with raw output and a plain status line', { raw_output_mode: true, status_line_use_colors: false }],
])('no thread name, status item or transcript text changes what codexr believes of Codex %s', async (_, settings) => {
  const config = { merged: { tui: { ...settings, status_line: ['thread-title'], terminal_title: ['thread-name'] } } };
  const { world } = await createWorld({ config: config.merged });
  const flags = ['-s', 'read-only', '-a', 'on-request', ...override('tui.terminal_title', titleItems(config).items)];
  const terminal = await world.launch(flags, { program: codexBin });
  const beliefs = observe(terminal, config);
  await world.turn(terminal, 'hello', { snapshots: false });
  await terminal.see('Scratch work');
  const thread = threadOf(world.rollouts()[0]).slice(0, 29);
  const base = { thread, working: false, asking: false, inDialog: false, backgroundCommands: 0 };
  const idle = { ...base, text: '', side: false, covered: false };
  const believes = expected => expect.poll(beliefs, { timeout: 15_000, interval: 20 }).toEqual(expected);

  const lines = fc.array(misleadingLine, { minLength: 1, maxLength: 5 }).map(each => each.join('\n\n'));
  let round = 0;
  const property = fc.property(misleadingLine, lines, async (name, reply) => {
    await terminal.enter(`/rename ${name} ${++round}`);
    await believes(idle);
    const options = { sandbox_permissions: 'require_escalated', justification: name };
    world.steps.set(`ask ${round}`, [{ shell: 'true', options }, { say: reply }]);
    await terminal.enter(`ask ${round}`);
    await believes({ ...base, working: true, asking: true, inDialog: true });
    const over = world.nextTurnEnd(terminal, { snapshots: false });
    terminal.press('y');
    await over;
    await believes(idle);

    terminal.paste('/rename');
    await believes({ ...idle, text: '/rename', highlighted: '/rename' });
    terminal.press(ENTER);
    await believes({ ...base, inDialog: true });
    terminal.press(ESCAPE);
    await believes(idle);
  });
  const examples = [[PHRASES[0], PHRASES.join('\n\n')]];
  await fc.assert(property, { seed: 12, numRuns: 8, examples, endOnFailure: true });
});
