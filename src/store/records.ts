import * as v from 'valibot';
import { REASONS } from './entry.js';
import { isHash, type Hash } from './hash.js';

const text = v.optional(v.string());
const flag = v.optional(v.boolean());
const amount = v.optional(v.number());
const hash = v.custom<Hash>(value => typeof value === 'string' && isHash(value));
const paths = v.array(v.string());
const roots = v.pipe(paths, v.minLength(1));
/** A turn's commands, the user (or anybody else), or either. */
const actor = v.picklist(['turn', 'user', 'unsure']);

const coverage = v.object({
  files: v.number(),
  bytes: v.number(),
  leftOut: v.array(v.object({ reason: v.picklist(REASONS), count: v.number(), examples: paths })),
  largest: v.array(v.object({ path: v.string(), size: v.number() })),
});

/** Something that is older than its place, and so was moved there. */
const arrival = v.object({ path: v.string(), born: v.number(), from: text });

const snapshot = {
  type: v.literal('snapshot'),
  id: v.string(),
  time: v.number(),
  /** The working directory comes first. */
  roots,
  tree: hash,
  /** The same moment as `tree`, before paths that had been unknown were saved. */
  unpinned: v.optional(hash),
  label: text,
  thread: text,
  /** The saved conversation whose deletion frees this snapshot. */
  keptBy: text,
  /** What it added to the packs, in bytes. */
  added: amount,
  /** The user deleted it. Its listings stay while they tell who changed what; its files' contents do not. */
  deleted: flag,
};

const inConversation = {
  ...snapshot,
  /** Whose changes follow it. */
  next: actor,
  /** Whose changes preceded it, where the snapshot before it guessed wrong. */
  previous: v.optional(actor),
  /** The paths that its tool or command named. */
  named: v.optional(paths),
  arrived: v.optional(v.array(arrival)),
  /** The file in `writers/` that its process keeps locked. */
  writer: text,
};
const inTurn = { ...inConversation, turn: v.string() };

const Snapshot = v.variant('kind', [
  /** A tool is about to run. */
  v.object({ ...inTurn, kind: v.literal('step') }),
  /** Nothing of the turn runs. */
  v.object({ ...inTurn, kind: v.literal('pause') }),
  /** Before a turn; `late` if just after it began, with no barrier. */
  v.object({ ...inTurn, kind: v.literal('turn'), late: flag }),
  /** `changed` counts the files that the turn changed. */
  v.object({ ...inTurn, kind: v.literal('end'), changed: amount }),
  /** Taken at Enter. It becomes a `turn` once that is known. */
  v.object({ ...inConversation, kind: v.literal('draft') }),
  /** `changed` counts the files that differ from the snapshot before it. */
  v.object({ ...snapshot, kind: v.literal('manual'), changed: amount }),
  /** Before a restore, which leads to `after`. */
  v.object({ ...snapshot, kind: v.literal('safety'), after: v.optional(hash), changed: amount }),
]);

/** A finished restore, move of the conversation, or both: an entry of the redo stack. */
const Restore = v.object({
  type: v.literal('restore'),
  id: v.string(),
  time: v.number(),
  roots,
  /** The id of its safety snapshot. Without one, no file was involved. */
  safety: text,
  /** The conversation that is current afterwards. */
  thread: text,
  /** The conversation that it superseded. */
  from: text,
  /** Without it, it is a rewind or a plain restore. */
  kind: v.optional(v.picklist(['undo', 'switch'])),
  /** Of a redo: the restore that it undid. */
  undoes: text,
  /** The snapshot that it took changes back to. With `alone`, only those of that snapshot's turn. */
  target: v.optional(v.object({ snapshot: v.string(), alone: flag })),
  /** What it moved without having saved it. */
  renames: v.optional(v.array(v.object({ from: v.string(), to: v.string() }))),
  /** It put git's state back too. */
  git: flag,
  /** The model has been told of its files. */
  told: flag,
});

/** One attempt in a conversation that was rewound. Its id is its thread's. */
const Branch = v.object({
  type: v.literal('branch'),
  id: v.string(),
  time: v.number(),
  parent: text,
  /** The first of its parent's turns that it does not inherit. */
  beforeTurn: text,
  /** While another branch is the current one. `safety` holds the files as it left them. */
  left: v.optional(v.object({ time: v.number(), safety: text })),
});

/** What the scanner last saw of some roots. `tree` is what the cache of the same name rests on. */
const Survey = v.object({
  type: v.literal('survey'),
  id: v.string(),
  time: v.number(),
  roots,
  coverage,
  tree: v.optional(hash),
});

/** Since when a conversation's rollouts have not been found. */
const Missing = v.object({ type: v.literal('missing'), id: v.string(), time: v.number() });

/** Trees that a process has yet to act on, such as a plan's. Its id is that of the process's file in `writers/`. */
const Hold = v.object({ type: v.literal('hold'), id: v.string(), trees: v.array(hash) });

const LogRecord = v.variant('type', [
  Snapshot,
  Restore,
  Branch,
  Survey,
  Missing,
  Hold,
  /** With `purge` the user wants it gone, so its bytes go at the next chance. */
  v.object({ type: v.literal('drop'), id: v.string(), purge: flag }),
]);

// A variant tries each option in turn and words a complaint about it, which is most of what reading a log would cost.
const BY_KIND = new Map<unknown, (typeof Snapshot.options)[number]>(
  Snapshot.options.map(option => [option.entries.kind.literal, option]),
);
const AnyRecord = v.lazy(value => BY_KIND.get((value as Partial<Snapshot> | null)?.kind) ?? LogRecord);

const leadsSomewhere = v.check<Snapshot>(one => one.kind === 'safety' && one.after !== undefined);
const Journal = v.object({ safety: v.pipe(Snapshot, leadsSomewhere), restore: Restore, branches: v.array(Branch) });

export type Actor = v.InferOutput<typeof actor>;
export type Arrival = v.InferOutput<typeof arrival>;
export type Coverage = v.InferOutput<typeof coverage>;
export type Snapshot = v.InferOutput<typeof Snapshot>;
export type SnapshotOf<Kind extends Snapshot['kind']> = Extract<Snapshot, { kind: Kind }>;
export type Restore = v.InferOutput<typeof Restore>;
export type Rename = NonNullable<Restore['renames']>[number];
export type Branch = v.InferOutput<typeof Branch>;
export type Survey = v.InferOutput<typeof Survey>;
/** A record replaces an earlier one with its id, in that one's place. */
export type LogRecord = v.InferOutput<typeof LogRecord>;
export type StoreRecord = Exclude<LogRecord, { type: 'drop' }>;
/** A restore that has begun, with the records that it adds once it is finished. */
export type Journal = v.InferOutput<typeof Journal>;

function parse<Schema extends v.GenericSchema>(schema: Schema, bytes: Buffer): v.InferOutput<Schema> | undefined {
  try {
    const result = v.safeParse(schema, JSON.parse(bytes.toString()));
    return result.success ? result.output : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Both give undefined for bytes that are no such record. */
export const parseRecord = (bytes: Buffer): LogRecord | undefined => parse(AnyRecord, bytes);
export const parseJournal = (bytes: Buffer): Journal | undefined => parse(Journal, bytes);

export const dropOf = ({ id }: { id: string }): LogRecord => ({ type: 'drop', id, purge: true });

export function treesOf(snapshot: Snapshot): Hash[] {
  const trees = [snapshot.tree, snapshot.unpinned, snapshot.kind === 'safety' ? snapshot.after : undefined];
  return trees.filter(tree => tree !== undefined);
}
