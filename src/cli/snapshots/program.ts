import { Command, CommanderError, Option } from 'commander';
import type { Argument } from '../../codex/arguments.js';
import { CodexrError, explain, toCodexrError } from '../../base/errors.js';
import type { Context } from './context.js';
import { Output } from './output.js';
import { withContext } from './with-context.js';

const EXIT_CODES = `
Exit codes: 0 done, 1 failed, 2 bad usage, 3 named paths were left unrestored.
Without a terminal, changing the workspace or deleting snapshots needs --yes.`;

const ABOUT_BISECT = `
The command passes with exit code 0, skips a prompt with 125, and fails with any
other. A single word is run by the shell. It runs in a copy of the workspace and
its dependency folders, in TMPDIR. bisect exits with 1 if it finds no prompt.`;

/** `flags` are Codex-style options from before the word `snapshots`. */
export async function runSnapshots(flags: Argument[], argv: string[]): Promise<number> {
  const split = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const paths = argv.slice(split + 1);
  let code = 0;
  const program = new Command('codexr snapshots')
    .description('List, compare, search and restore the snapshots of this directory. Codex is not needed.')
    .option('--json', 'print JSON Lines')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('afterAll', EXIT_CODES)
    .exitOverride();
  let out: Output | undefined;
  const output = (): Output => (out ??= new Output(program.opts().json === true));
  const run = async (
    task: (context: Context, enabled: boolean) => Promise<number | void>,
    takesPaths = false,
  ): Promise<void> => {
    if (paths.length > 0 && !takesPaths) throw new CodexrError('usage', 'That command takes nothing after --');
    code = await withContext(flags, paths, output(), task);
  };
  const YES = ['-y, --yes', 'do not ask'] as const;
  const ANY_BRANCH = ['--any-branch', 'go ahead even though you have since switched to another git branch'] as const;
  const conflicts = (): Option =>
    new Option('--conflicts <choice>', 'for files that were changed since, where that cannot be merged').choices([
      'keep',
      'restore',
      'markers',
    ]);
  const STAT = ['--stat', 'only count the lines'] as const;
  const DRY_RUN = ['-n, --dry-run', 'say what would change, and change nothing'] as const;

  program
    .command('capture')
    .description('take a snapshot now; it is kept until deleted')
    .option('--name <text>', 'a name to know it by')
    .action((options: object) => run(async context => (await import('./status.js')).capture(context, options)));
  program
    .command('list')
    .description("list this directory's snapshots by conversation, or the prompts that changed some paths")
    .usage('[options] [-- paths]')
    .option('--steps', 'also those before each tool and at the end of each turn')
    .option('--all', 'those of every directory')
    .action((options: object) => run(async context => (await import('./list.js')).list(context, options), true));
  program
    .command('show')
    .description('show what one prompt changed')
    .usage('<id> [--stat] [-- paths]')
    .argument('<id>')
    .option(...STAT)
    .action((id: string, options: object) =>
      run(async context => (await import('./diff.js')).show(context, id, options), true),
    );
  program
    .command('diff')
    .description('show a unified diff from a snapshot to another, or to the disk')
    .usage('<id> [<id>] [options] [-- paths]')
    .argument('<id>')
    .argument('[other-id]')
    .option(...STAT)
    .option('--binary', 'when piped, include binary files in the patch')
    .action((from: string, to: string | undefined, options: object) =>
      run(async context => (await import('./diff.js')).diff(context, from, to, options), true),
    );
  program
    .command('blame')
    .description('show each line of a file after the prompt that last changed it')
    .argument('[path]')
    .usage('<path>')
    .action((path: string | undefined) =>
      run(async context => (await import('./blame.js')).blame(context, path), true),
    );
  program
    .command('bisect')
    .description('find the first prompt after which a command fails')
    .usage('[options] -- <command>')
    .option('--all', "search all of this directory's conversations, not only the latest")
    .addHelpText('after', ABOUT_BISECT)
    .action((options: object) => run(async context => (await import('./bisect.js')).bisect(context, options), true));
  program
    .command('restore')
    .description('bring the files back to a snapshot; conversations stay as they are')
    .usage('<id> [options] [-- paths]')
    .argument('<id>')
    .option(...DRY_RUN)
    .addOption(
      new Option('--to <folder>', 'write the snapshot into a new or empty folder instead').conflicts([
        'git',
        'conflicts',
        'anyBranch',
      ]),
    )
    .option('--all', "for a prompt's snapshot, also undo changes made outside the conversation")
    .option('--git', "also put back git's HEAD, branches, tags, stash and index")
    .addOption(conflicts())
    .option(...ANY_BRANCH)
    .option(...YES)
    .action((id: string, { to, ...options }: { to?: string; dryRun?: boolean }) =>
      run(async context => {
        if (to === undefined) return (await import('./restore.js')).restore(context, id, options);
        return (await import('./restore-to.js')).restoreTo(context, id, to, options.dryRun);
      }, true),
    );
  program
    .command('revert')
    .description("take back one prompt's changes, and keep all that came later")
    .usage('<id> [options] [-- paths]')
    .argument('<id>')
    .option(...DRY_RUN)
    .addOption(conflicts())
    .option(...ANY_BRANCH)
    .option(...YES)
    .action((id: string, options: object) =>
      run(async context => (await import('./restore.js')).revert(context, id, options), true),
    );
  program
    .command('redo')
    .description('undo the latest restore or revert in this directory')
    .option(...DRY_RUN)
    .option('--all', 'also undo changes to other files since')
    .addOption(conflicts())
    .option(...ANY_BRANCH)
    .option(...YES)
    .action((options: object) => run(async context => (await import('./restore.js')).redo(context, options)));
  program
    .command('status')
    .description('show what is covered, and disk use by project, conversation and file')
    .action(() => run(async (context, enabled) => (await import('./status.js')).status(context, enabled)));
  program
    .command('verify')
    .description('check every stored object')
    .action(() => run(async context => (await import('./check.js')).verify(context)));
  program
    .command('repair')
    .description('mend a damaged store, and say what was lost')
    .action(() => run(async context => (await import('./check.js')).repair(context)));
  program
    .command('tidy', { hidden: true })
    .action(() => run(async context => (await import('../../session/retention.js')).tidyUp(context)));
  program
    .command('delete')
    .description('drop one snapshot')
    .argument('<id>')
    .option(...YES)
    .action((id: string, options: object) =>
      run(async context => (await import('./free.js')).remove(context, id, options)),
    );
  program
    .command('gc')
    .description('free the space of deleted snapshots and deleted conversations')
    .option('--older-than <age>', 'also drop the snapshots of older prompts and restores, as in 30d')
    .option('-n, --dry-run', 'say what would be freed in each project, and free nothing')
    .option(...YES)
    .action((options: object) => run(async context => (await import('./free.js')).gc(context, options)));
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
  } finally {
    out?.flush();
  }
}
