import type { BytePath } from '../base/paths.js';
import type { Span } from '../history/spans.js';
import type { Trails } from '../history/trails.js';
import { arrange } from './arrange.js';
import { settleDatabases } from './databases.js';
import { decide } from './decide.js';
import type { Decision, Decisions, Situation } from './decision.js';
import { keepDerivedFiles } from './derived.js';
import { settleMoves } from './moves.js';
import { bringBackArrivals, keepOnlyCopy, onlyCopiesLost } from './only-copies.js';
import { keepOpenFiles } from './open-files.js';
import { Origins } from './origins.js';
import type { Plan } from './plan.js';
import { withOneGapPerBuild } from './planned-paths.js';
import { settleRepositories } from './repositories.js';
import { settleGit } from './settle-git.js';

export type Draft = Pick<Plan, 'paths' | 'git' | 'putsGitBack' | 'after' | 'renames' | 'units'>;

/**
 * Decides on each path by its trail, then on the things that span several. `spans` are those that the goal takes
 * back. If something that it would replace is not saved, it gives those paths in place of a plan.
 *
 * Only the finished plan shows whether a moved file really gets back to its place. Where one does not, the plan is
 * made again with that file left where it is.
 */
export function planRestore(
  situation: Situation,
  trails: Trails,
  spans: Span[],
  roots: BytePath[],
): Draft | { unsaved: BytePath[] } {
  const byTrail = [...trails].flatMap(([path, edits]): Decision | [] => decide(situation, path, edits) ?? []);
  const [onlyCopies, blocked] = [new Set<BytePath>(), new Set<BytePath>()];
  for (;;) {
    const decisions: Decisions = new Map(byTrail.map(decision => [decision.path, { ...decision }]));
    const origins = new Origins(situation, decisions);
    for (const path of onlyCopies) keepOnlyCopy(decisions.get(path)!);
    settleMoves(situation, decisions, origins, blocked);
    bringBackArrivals(decisions, origins);
    keepDerivedFiles(situation, decisions);
    const units = settleDatabases(situation, decisions);
    keepOpenFiles(situation, decisions, units);
    settleRepositories(situation, decisions);
    const { git, putsGitBack } = settleGit(situation, decisions, spans, roots);
    const { edits, paths, renames, unsaved } = arrange(situation, decisions);
    const after = situation.trees.patch(situation.now, edits);

    const known = onlyCopies.size + blocked.size;
    const reached = new Set(renames.map(({ to }) => to));
    for (const { path, movesFrom } of decisions.values()) if (movesFrom && !reached.has(path)) blocked.add(path);
    for (const path of onlyCopiesLost(situation, decisions, origins, after)) onlyCopies.add(path);
    if (onlyCopies.size + blocked.size > known) continue;
    if (unsaved.length > 0) return { unsaved };
    return { paths: withOneGapPerBuild(paths, roots), git, putsGitBack, after, renames, units };
  }
}
