import type { BytePath } from '../base/paths.js';
import type { Branch, Restore, Snapshot } from '../store/records.js';
import { turnIdOf, type Ledger } from './ledger.js';

export interface Conversation {
  thread: string;
  /** Its turns, inherited ones included. */
  turns?: string[];
  /** Every working directory that those ran in, oldest first. Its snapshots stay in the project where it began. */
  folders?: BytePath[];
}

export type Belongs = (snapshot: Snapshot) => boolean;

/** The branches that rewinds made of one conversation are a family, named for the thread that it began as. */
export function families({ branches }: Ledger): (thread: string) => string {
  const heads = new Map<string, string>();
  for (const { id, parent } of branches.values()) heads.set(id, parent ? (heads.get(parent) ?? parent) : id);
  return thread => heads.get(thread) ?? thread;
}

/** The snapshots of all of a conversation's branches. */
export function inFamily(ledger: Ledger, conversation: Conversation | undefined): Belongs {
  if (!conversation) return () => false;
  const familyOf = families(ledger);
  const [family, turns] = [familyOf(conversation.thread), new Set(conversation.turns)];
  return snapshot => turns.has(turnIdOf(snapshot)!) || (!!snapshot.thread && familyOf(snapshot.thread) === family);
}

/**
 * The snapshots of this branch, and of those that it took over from while they were the current one. A sibling that
 * was opened again after it had been left is somebody else.
 */
export function inBranch(ledger: Ledger, { thread, turns }: Conversation): Belongs {
  const reigns = new Map<string, [from: number, until: number][]>([[thread, [[0, Infinity]]]]);
  const reign = (id: string, from: number, until: number): void => void reigns.getOrInsert(id, []).push([from, until]);
  let [current, until] = [thread, Infinity];
  for (const move of [...ledger.restores.values()].reverse()) {
    if (!move.from || move.thread !== current) continue;
    reign(current, move.time, until);
    [current, until] = [move.from, move.time];
  }
  reign(current, 0, until);
  const own = new Set(turns);
  return snapshot =>
    own.has(turnIdOf(snapshot)!) ||
    (reigns.get(snapshot.thread!)?.some(([from, to]) => snapshot.time >= from && snapshot.time <= to) ?? false);
}

/** The branch that took over from a thread after that time, or the thread itself. */
export function successorOf({ restores }: Ledger, thread: string, since: number): string {
  return [...restores.values()].reduce(
    (current, move) => (move.from === current && move.time >= since ? move.thread! : current),
    thread,
  );
}

/** The records of both branches once a conversation has moved. `beforeTurn` makes the destination a new branch. */
export function branchesAfter({ branches }: Ledger, move: Restore, beforeTurn?: string): Branch[] {
  const { from, thread, time, safety } = move;
  if (!from || !thread) return [];
  const source: Branch = branches.get(from) ?? { type: 'branch', id: from, time };
  const destination: Branch = branches.get(thread) ?? { type: 'branch', id: thread, time, parent: from, beforeTurn };
  return [
    { ...source, left: { time, safety } },
    { ...destination, left: undefined },
  ];
}

/** The turns that no current branch has in its history. */
export function abandonedTurns(ledger: Ledger): Set<string> {
  const { branches } = ledger;
  const turnsOf = new Map<string | undefined, { id: string; time: number }[]>();
  for (const { id, before } of ledger.turns()) {
    if (!branches.has(before.thread!)) continue;
    if (!turnsOf.has(before.thread)) turnsOf.set(before.thread, []);
    turnsOf.get(before.thread)!.push({ id, time: before.time });
  }
  const histories = new Map<string | undefined, { id: string; time: number }[]>();
  for (const { id, parent, beforeTurn, time } of branches.values()) {
    const inherited = (histories.get(parent) ?? []).filter(turn => turn.time <= time);
    const cut = inherited.findIndex(turn => turn.id === beforeTurn);
    // A turn that has no snapshot is still placed by its id, which begins with its time.
    const kept = cut < 0 ? inherited.filter(turn => !beforeTurn || turn.id < beforeTurn) : inherited.slice(0, cut);
    histories.set(id, [...kept, ...(turnsOf.get(id) ?? [])]);
  }
  const abandoned = new Set([...turnsOf.values()].flat().map(({ id }) => id));
  for (const { id, left } of branches.values())
    if (!left) for (const turn of histories.get(id)!) abandoned.delete(turn.id);
  return abandoned;
}

/** The redo stack, latest first. A redo that moved only the files leaves a rewind's conversation still to be undone. */
export function undoable({ restores, snapshots }: Ledger, half: 'files' | 'both'): Restore[] {
  const redos = [...restores.values()].filter(restore => restore.undoes);
  const undone = new Set(redos.map(redo => redo.undoes));
  const movedBack = new Set(redos.filter(redo => redo.from).map(redo => redo.undoes));
  const isOpen = ({ id, from }: Restore): boolean => (half === 'both' && from ? !movedBack.has(id) : !undone.has(id));
  const isWhole = ({ safety }: Restore): boolean =>
    !safety || (snapshots.has(safety) && !snapshots.get(safety)!.deleted);
  return [...restores.values()].filter(restore => !restore.undoes && isOpen(restore) && isWhole(restore)).reverse();
}
