import { Command, CommanderError, Option } from 'commander';
import type { Argument } from '../../codex/arguments.js';
import { codexHome, loadConfig } from '../../codex/config.js';
import { CodexrError, explain, toCodexrError } from '../../base/errors.js';
import { layoutOf } from '../../base/layout.js';
import { openEngine } from '../open-engine.js';
import { describeRecovery } from '../../session/wording.js';
import { listFolder } from '../../base/disk.js';
import { toBytePath } from '../../base/paths.js';
import { canonical } from '../../engine/api.js';
import { complain, notify } from '../report.js';
import { readSettings } from '../settings.js';
import type { Context } from './context.js';
import { diff } from './diff.js';
import { list } from './list.js';
import { repair, verify } from './check.js';
import { gc, remove } from './free.js';
import { capture, status } from './status.js';
import { Output } from './output.js';
import { redo, restore } from './restore.js';

const EXIT_CODES = `
Exit codes: 0 done, 1 failed, 2 bad usage, 3 a restore that left named paths unrestored.
Without a terminal, a command that writes to the workspace or deletes snapshots needs --yes.`;

/** `flags` are Codex-style options from before the word `snapshots`. */
export async function runSnapshots(flags: Argument[], argv: string[]): Promise<number> {
  const split = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const paths = argv.slice(split + 1);
  let code = 0;
  const program = new Command('codexr snapshots')
    .description('List, compare and restore the snapshots of this directory. Codex is not needed.')
    .option('--json', 'print JSON Lines')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('afterAll', EXIT_CODES)
    .exitOverride();
  const output = (): Output => new Output(program.opts().json === true);
  const run = async (
    task: (context: Context, enabled: boolean) => Promise<number | void>,
    takesPaths = false,
  ): Promise<void> => {
    if (paths.length > 0 && !takesPaths) throw new CodexrError('usage', 'Only diff and restore take paths');
    code = await withContext(flags, paths, output(), task);
  };
  const YES = ['-y, --yes', 'do not ask'] as const;
  const ANY_BRANCH = ['--any-branch', 'go ahead even though you have since switched to another git branch'] as const;
  const conflicts = (): Option =>
    new Option('--conflicts <choice>', 'for files that you changed too, where that cannot be merged').choices([
      'keep',
      'restore',
      'markers',
    ]);
  const DRY_RUN = ['-n, --dry-run', 'say what would change, and change nothing'] as const;

  program
    .command('capture')
    .description('take a snapshot now; it is kept until deleted')
    .option('--name <text>', 'a name to know it by')
    .action((options: object) => run(context => capture(context, options)));
  program
    .command('list')
    .description("list this directory's snapshots, oldest first")
    .option('--steps', 'also those before each tool and at the end of each turn')
    .option('--all', 'those of every directory')
    .action((options: object) => run(context => list(context, options)));
  program
    .command('diff')
    .description('show a unified diff from a snapshot to another, or to the disk')
    .usage('<id> [<id>] [--stat] [-- paths]')
    .argument('<id>')
    .argument('[other-id]')
    .option('--stat', 'only count the lines')
    .action((from: string, to: string | undefined, options: object) =>
      run(context => diff(context, from, to, options), true),
    );
  program
    .command('restore')
    .description('bring the files back to a snapshot; conversations stay as they are')
    .usage('<id> [options] [-- paths]')
    .argument('<id>')
    .option(...DRY_RUN)
    .option('--all', "for a prompt's snapshot, also undo changes made outside the conversation")
    .option('--git', "also put back git's HEAD, branches, tags, stash and index")
    .addOption(conflicts())
    .option(...ANY_BRANCH)
    .option(...YES)
    .action((id: string, options: object) => run(context => restore(context, id, options), true));
  program
    .command('redo')
    .description('undo the latest restore in this directory')
    .option(...DRY_RUN)
    .option('--all', 'also undo changes to other files since')
    .addOption(conflicts())
    .option(...ANY_BRANCH)
    .option(...YES)
    .action((options: object) => run(context => redo(context, options)));
  program
    .command('status')
    .description('show the size of the store, and what is covered')
    .action(() => run(status));
  program
    .command('verify')
    .description('check every stored object')
    .action(() => run(verify));
  program
    .command('repair')
    .description('mend a damaged store, and say what was lost')
    .action(() => run(repair));
  program
    .command('tidy', { hidden: true })
    .action(() => run(async context => (await import('../../session/retention.js')).tidyUp(context)));
  program
    .command('delete')
    .description('drop one snapshot')
    .argument('<id>')
    .option(...YES)
    .action((id: string, options: object) => run(context => remove(context, id, options)));
  program
    .command('gc')
    .description('free the space of deleted snapshots and deleted conversations')
    .option('--older-than <age>', 'also drop the snapshots of older prompts and restores, as in 30d')
    .option('-n, --dry-run', 'say what would be freed, and free nothing')
    .option(...YES)
    .action((options: object) => run(context => gc(context, options)));
  program
    .command('doctor')
    .description('check this install against the Codex found')
    .action(async () => void (code = await (await import('./doctor.js')).doctor(output(), flags)));

  try {
    await program.parseAsync(argv.slice(0, split), { from: 'user' });
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (program.opts().json) output().emit({ error: toCodexrError(error).code, message: explain(error) });
    throw error;
  }
}

async function withContext(
  flags: Argument[],
  paths: string[],
  out: Output,
  task: (context: Context, enabled: boolean) => Promise<number | void>,
): Promise<number> {
  const home = codexHome();
  const settings = readSettings(home, loadConfig(home, flags), flags);
  const engine = openEngine(settings.engine, {
    progress: out.progress,
    recovered: recovery => notify(describeRecovery(recovery)),
  });
  const cwd = canonical(toBytePath(process.cwd()));
  const place = { roots: [cwd] };
  try {
    // A recovery that fails must not bar `list`, `verify` or `delete`, which are the way out. A
    // capture or restore meets it again.
    await engine
      .recover(place)
      .catch(error =>
        ['io', 'store-damaged'].includes(toCodexrError(error).code) ? complain(error) : Promise.reject(error as Error),
      );
    if (listFolder(layoutOf(home).moves).length > 0)
      await (await import('../recover.js')).recoverHere(settings.engine, [process.cwd()], notify);
    const code = await task({ engine, home, place, out, cwd, paths }, settings.enabled);
    return code ?? 0;
  } finally {
    await engine.close();
    out.clearProgress();
  }
}
