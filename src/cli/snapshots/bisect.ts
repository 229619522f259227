import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CodexrError } from '../../base/errors.js';
import { isWithin, toBytePath, toNative, type BytePath } from '../../base/paths.js';
import { canonical } from '../../engine/api.js';
import type { Candidate } from '../../engine/bisection.js';
import type { Scratch } from '../../engine/scratch-copy.js';
import { displayPath } from '../../session/wording.js';
import { count, labelOf, type Line, type Style } from '../../terminal/text.js';
import { firstFailing, type Verdict } from './bisect-search.js';
import type { Context } from './context.js';
import { interruptible } from './interruption.js';
import { scratchCommand } from './scratch-command.js';

const SKIP = 125;
const CANNOT_RUN = [126, 127];
const STYLES: Record<Verdict, Style> = { passes: 'added', fails: 'removed', skipped: 'dim' };

export async function bisect(context: Context, { all }: { all?: boolean }): Promise<number> {
  const { engine, out, place, cwd, paths: words } = context;
  if (words.length === 0)
    throw new CodexrError('usage', 'bisect needs a command, as in `codexr snapshots bisect -- npm test`');
  const named = words.flatMap(word => [word, ...word.split(/\s+/)]).map(word => canonical(toBytePath(word)));
  const { candidates, ...source } = await engine.bisection(place, { all, named });
  return interruptible(engine, async stop => {
    const folder = makeScratchFolder(source.tops);
    try {
      let scratch: Scratch = { ...source, folder, written: new Map(), tooLarge: new Set() };
      const run = scratchCommand(words, { ...scratch, cwd });
      const codes: number[] = [];
      const suspects = await firstFailing(candidates.length, async (index, runsLeft) => {
        const { snapshot, side, prompt } = candidates[index]!;
        out.progress('Preparing the scratch copy', 0, 0);
        scratch = await engine.fillScratch(scratch, snapshot);
        stop.throwIfAborted();
        out.emit(undefined, [
          [`Run ${codes.length + 1} of about ${codes.length + runsLeft}: `, 'bold'],
          `${side} `,
          ...nameOf(prompt),
        ]);
        out.flush();
        const exitCode = await run(stop);
        stop.throwIfAborted();
        const result = verdictOf(exitCode);
        out.emit({ run: codes.push(exitCode), [side]: prompt.id, result, exitCode }, [
          [`  ${result} (exit ${exitCode})`, STYLES[result]],
        ]);
        return result;
      });
      for (const path of scratch.tooLarge)
        out.notify(`${displayPath(path, cwd)} is in no snapshot, and was too large to copy.`);
      if (codes.every(code => CANNOT_RUN.includes(code)))
        throw new CodexrError('not-found', `The command could not be run after any prompt: ${words.join(' ')}`);
      return conclude(context, candidates, suspects, codes.length);
    } finally {
      await engine.removeScratch(folder);
    }
  });
}

function verdictOf(exitCode: number): Verdict {
  if (exitCode === SKIP) return 'skipped';
  return exitCode === 0 ? 'passes' : 'fails';
}

const nameOf = ({ id, label = '' }: Candidate['prompt']): Line => [[id, 'accent'], ` ${labelOf(label)}`];

function conclude({ out }: Context, candidates: Candidate[], suspects: number[], runs: number): number {
  const first = candidates[suspects[0]!];
  if (!first) {
    out.emit({ result: 'passes', runs }, ['The command passes after the latest prompt, so there is none to find.']);
    return 1;
  }
  if (suspects.length > 1) {
    const skipped = suspects.flatMap(index => candidates[index] ?? []);
    const doubt = suspects.includes(candidates.length) ? ', if it fails at all' : '';
    out.emit(
      { result: 'ambiguous', candidates: [...new Set(skipped.map(({ prompt }) => prompt.id))], runs },
      [`With ${count(suspects.length - 1, 'run')} skipped, it first fails at one of these${doubt}:`],
      ...skipped.map(({ side, prompt }) => [`  ${side} `, ...nameOf(prompt)]),
    );
    return 1;
  }
  const { side, prompt } = first;
  if (side === 'after') {
    out.emit({ result: 'found', id: prompt.id, prompt: prompt.label, runs }, [
      ['It first fails after ', 'bold'],
      ...nameOf(prompt),
    ]);
    return 0;
  }
  const isStart = suspects[0] === 0;
  const cause = isStart
    ? 'It already fails before the first prompt, '
    : 'No prompt broke it. It fails from changes made before ';
  out.emit({ result: isStart ? 'always-fails' : 'outside', before: prompt.id, prompt: prompt.label, runs }, [
    cause,
    ...nameOf(prompt),
  ]);
  return 1;
}

function makeScratchFolder(tops: BytePath[]): BytePath {
  const parent = [tmpdir(), '/tmp', '/var/tmp']
    .filter(path => fs.existsSync(path))
    .map(path => canonical(toBytePath(path)))
    .find(path => !tops.some(top => isWithin(path, top)));
  if (parent === undefined)
    throw new CodexrError('io', 'The temporary folder lies in the workspace', {
      hint: 'Set TMPDIR to one outside it.',
    });
  return toBytePath(fs.mkdtempSync(join(toNative(parent), 'codexr-bisect-')));
}
