import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { benchCommands } from './commands.js';
import { benchEngines } from './engines.js';
import { benchNeighbours } from './neighbours.js';
import { benchScale } from './scale.js';
import { generateTree, git, Tree } from './tree.js';
import { benchEcho, benchTui } from './tui.js';
import { benchUntuned } from './untuned.js';

const GENERATED_FILES = 6000;
const PARTS = 'engine,commands,tui,echo,scale,neighbours,untuned';

const options = new Command('npm run bench --')
  .description('Times codexr beside its peers, interleaved in one run. Linux only.')
  .option('--tree <dir>', 'work on a copy of this folder instead of a generated tree')
  .option('--no-git', 'leave the copy without a repository')
  .option('--rounds <n>', 'samples for each median', '9')
  .option('--only <parts>', `some of ${PARTS}, with commas`, PARTS)
  .parse()
  .opts<{ tree?: string; git: boolean; rounds: string; only: string }>();

const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'codexr-bench-')));
try {
  const root = join(scratch, 'tree');
  if (options.tree) execFileSync('cp', ['-a', `${resolve(process.env.INIT_CWD ?? '', options.tree)}/.`, root]);
  else generateTree(root, GENERATED_FILES);
  const tree = new Tree(root, options.git);
  console.log(
    `${tree.files.length} files, ${Math.round(tree.bytes / 2 ** 20)} MB, ${options.git ? 'in git' : 'without git'}`,
  );
  console.log(`${cpus().length} x ${cpus()[0]!.model}, Node ${process.versions.node}, ${git(root, ['--version'])}`);
  console.log("Medians. A ratio is the peer's figure over codexr's, so above 1 codexr is ahead.\n");
  const [parts, rounds] = [options.only.split(','), Number(options.rounds)];
  const shadowCapture = parts.includes('engine') ? await benchEngines(tree, scratch, rounds) : undefined;
  if (parts.includes('commands')) await benchCommands(tree, scratch, rounds);
  if (parts.includes('tui')) await benchTui(tree, rounds, shadowCapture);
  if (parts.includes('echo')) await benchEcho(tree);
  if (parts.includes('scale')) await benchScale(tree);
  if (parts.includes('neighbours')) await benchNeighbours(tree, scratch, rounds);
  if (parts.includes('untuned')) await benchUntuned(tree, scratch);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
