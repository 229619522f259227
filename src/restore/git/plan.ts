import { toBytes, toText } from '../../base/paths.js';
import { describeRefs } from './describe-refs.js';
import { supplyObjects, type ObjectSupply } from './lost-objects.js';
import { describeOperation, isSameOperation, operationEdits, operationIn } from './operation.js';
import { planIndex } from './plan-index.js';
import { planLogs } from './plan-logs.js';
import { planRefs } from './plan-refs.js';
import { planStash } from './plan-stash.js';
import { readLog } from './reflog.js';
import { BRANCHES, HEAD, isId, readRefs, STASH, type Refs } from './refs.js';
import { withFilesAsTables, withTablesAsFiles } from './reftable/as-files.js';
import { describePushes, fetchedTags } from './remotes.js';
import { idSizeOf, planConfig, planHooksAndRules } from './settings.js';
import { planShallow } from './shallow.js';
import { findSwitch } from './switched.js';
import type { Findings, GitEdit, GitFolders, GitPlan, GitSpan, GitView, Timeline } from './types.js';
import { filesUnder, isSame, joinSpans, namesIn, once, Unreadable } from './views.js';
import { planNestedGitDirs } from './work-trees.js';
import { isWritable, refEdits } from './write-refs.js';

/** Other refs are a remote's, or some tool's own bookkeeping. */
const USERS_REFS = /^(?:HEAD$|refs\/(?:heads|tags|notes|replace)\/)/;

/** What the spans did to a repository, and the edits that take it back. Runs nothing, writes nothing, never throws. */
export function planRepository(folders: GitFolders, spans: GitSpan[], now: GitView): GitPlan {
  const plan: GitPlan = { remarks: [], edits: [], lasting: [] };
  const findings = orLeftAlone('git', () => {
    const switched = findSwitch(withTablesAsFiles({ ...folders, spans, now }));
    if (switched) plan.switched = switched;
    const touched = spans.filter(({ before, after }) =>
      [folders.gitDir, folders.commonDir].some(path => !isSame(before, after, path)),
    );
    return touched.length > 0 ? planChanges({ ...folders, spans: touched, now }) : {};
  });
  const asText = (sentences: string[] = []): string[] => [...new Set(sentences)].map(toText);
  return { ...plan, remarks: asText(findings.remarks), edits: findings.edits ?? [], lasting: asText(findings.lasting) };
}

function planChanges(stored: Timeline): Findings {
  const timeline = withTablesAsFiles(stored);
  const { now } = timeline;
  const refs = readRefs(timeline);
  const idSize = idSizeOf(timeline);
  const tips = once(() => [HEAD, ...refs.names(now)].map(name => refs.value(now, name)).filter(isId));
  const named = once(() => new Set([...tips(), ...readLog(now, refs.logOf(HEAD)).map(line => line.to)]));
  const objects = supplyObjects(timeline, idSize, id => named().has(id));

  const damage = objects.repair(tips);
  const history = planHistory(timeline, refs, objects, idSize);
  const parts = [
    // After planHistory, which finds out whether any are needed.
    planShallow(timeline, objects),
    { edits: objects.edits() },
    damage === 'sound' ? {} : { remarks: ['objects that the history needs were deleted'] },
    damage === 'lost'
      ? { lasting: ['some deleted objects were not saved: run `git fsck`, and fetch or clone again'] }
      : {},
    planNestedGitDirs(stored),
    { ...history, edits: withFilesAsTables(stored, history.edits, idSize) },
    planHooksAndRules(timeline),
  ];
  const { remarks, edits, lasting } = combine(parts);
  const obstacle = edits.length > 0 && (findLock(stored) ?? findDetour(stored, edits));
  return obstacle ? { remarks, lasting: [obstacle, ...lasting] } : { remarks, edits, lasting };
}

/** HEAD, refs, the stash, the index and an operation under way, which have to agree with one another. */
function planHistory(timeline: Timeline, refs: Refs, objects: ObjectSupply, idSize: number): Required<Findings> {
  const { now, gitDir, commonDir } = timeline;
  const refFiles = [`${gitDir}/HEAD`, `${commonDir}/refs`, `${commonDir}/packed-refs`];
  const spans = joinSpans(timeline.spans, [...refFiles, `${gitDir}/index`, `${gitDir}/MERGE_HEAD`]);
  const fetched = fetchedTags(timeline, refs);
  const allSteps = spans.map(span => ({ ...span, changes: refs.changes(span) }));
  const steps = allSteps.map(step => ({
    ...step,
    changes: step.changes.filter(({ name, before }) => USERS_REFS.test(name) && !(fetched.has(name) && !before)),
  }));
  const plan = planRefs({ timeline, refs, objects }, steps);
  const stash = planStash(timeline, refs, objects);
  const { logs, ...aboutLogs } = planLogs(timeline, { refs, objects }, plan, stash.dropped);
  const values = new Map([...plan.targets].map(([name, { value }]) => [name, value]));
  if (stash.target) {
    values.set(STASH, stash.target.top);
    logs.set(STASH, stash.target.log);
  }

  const operation = operationIn(now, gitDir);
  return combine([
    { remarks: describeRefs(plan.standing, objects.read, name => refs.value(now, name)), lasting: plan.lasting },
    { edits: refEdits(timeline, refs, values, logs) },
    stash,
    orLeftAlone('the index', () => planIndex({ timeline, refs, objects, idSize }, spans, plan)),
    isSameOperation(plan.operation, operation)
      ? {}
      : { remarks: [describeOperation(plan.operation, operation)], edits: operationEdits(gitDir, now, plan.operation) },
    aboutLogs,
    describePushes(timeline, refs, allSteps),
    planConfig(
      timeline,
      `${commonDir}/config`,
      branch => values.has(BRANCHES + branch) && !(values.get(BRANCHES + branch) && refs.value(now, BRANCHES + branch)),
    ),
  ]);
}

function combine(parts: Findings[]): Required<Findings> {
  return {
    remarks: parts.flatMap(part => part.remarks ?? []),
    edits: parts.flatMap(part => part.edits ?? []),
    lasting: parts.flatMap(part => part.lasting ?? []),
  };
}

/** Whatever is wrong in a repository must not stop the files from going back, so it is reported in the plan. */
function orLeftAlone(subject: string, plan: () => Findings): Findings {
  try {
    return plan();
  } catch (error) {
    const cause = error instanceof Unreadable ? error.message : toBytes(String(error));
    const sentence = `${subject} may have changed, and is left alone (${cause}): see \`git status\` and \`git reflog\``;
    return { remarks: [sentence], lasting: [sentence] };
  }
}

function findLock({ now, gitDir, commonDir }: Timeline): string | undefined {
  const top = [gitDir, commonDir]
    .flatMap(folder => [folder, `${folder}/reftable`])
    .flatMap(folder => namesIn(now, folder).map(name => `${folder}/${name}`));
  const lock =
    top.find(path => /\/(?:index|HEAD|packed-refs|config|shallow|tables\.list)\.lock$/.test(path)) ??
    filesUnder(now, `${commonDir}/refs`).find(path => path.endsWith('.lock'));
  return lock && `git is left alone while ${lock} exists: let git finish, or delete that file if none is running`;
}

/** No edit may go through a link, which could lead anywhere. */
function findDetour({ now, gitDir, commonDir }: Timeline, edits: GitEdit[]): string | undefined {
  const isRemoval = (edit: GitEdit): boolean => 'entry' in edit && edit.entry.kind === 'absent';
  const blocked = edits.find(
    edit => !isRemoval(edit) && ![gitDir, commonDir].every(top => isWritable(now, edit.path, top)),
  );
  return blocked && `git is left alone, as something other than a plain folder is in the way of ${blocked.path}`;
}
