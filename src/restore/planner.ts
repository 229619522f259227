import type { BytePath } from '../base/paths.js';
import type { Span } from '../history/spans.js';
import type { Trails } from '../history/trails.js';
import { arrange } from './arrange.js';
import { settleDatabases } from './databases.js';
import { decide, type Decisions, type Situation } from './decide.js';
import { settleMoves } from './moves.js';
import { keepOpenFiles } from './open-files.js';
import type { Plan } from './plan.js';
import { settleGit, settleRepositories } from './repositories.js';

export type Draft = Pick<Plan, 'paths' | 'git' | 'putsGitBack' | 'after' | 'renames' | 'units'>;

/**
 * Decides on each path by its trail, then on the things that span several. `spans` are those that the goal takes
 * back. If something that it would replace is not saved, it gives those paths in place of a plan.
 */
export function planRestore(
  situation: Situation,
  trails: Trails,
  spans: Span[],
  roots: BytePath[],
): Draft | { unsaved: BytePath[] } {
  const decisions: Decisions = new Map();
  for (const [path, edits] of trails) {
    const decision = decide(situation, path, edits);
    if (decision) decisions.set(path, decision);
  }
  settleMoves(situation, decisions);
  const units = settleDatabases(situation, decisions);
  keepOpenFiles(situation, decisions, units);
  settleRepositories(situation, decisions);
  const decided = decisions.size;
  const git = situation.choices.only ? [] : settleGit(situation, decisions, spans, roots);
  const { edits, paths, renames, unsaved } = arrange(situation, decisions);
  if (unsaved.length > 0) return { unsaved };
  const after = situation.trees.patch(situation.now, edits);
  const putsGitBack = decisions.size > decided;
  return { paths, git, putsGitBack, after, renames, units };
}
