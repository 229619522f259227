import { isWithin, type BytePath } from '../base/paths.js';
import type { Restore, Snapshot } from '../store/records.js';
import type { Store } from '../store/store.js';

export interface Conversation {
  thread: string;
  /** Its turns, inherited ones included. */
  turns?: string[];
}

/** Groups the threads that rewinds and redos link: to the user each group is one conversation. */
export function families(store: Store): (thread: string) => string {
  const parents = new Map<string, string>();
  const head = (thread: string): string => {
    while (parents.has(thread)) thread = parents.get(thread)!;
    return thread;
  };
  for (const { thread, from } of store.restores.values()) {
    if (thread && from && head(thread) !== head(from)) parents.set(head(thread), head(from));
  }
  return head;
}

export function belongsTo(store: Store, conversation: Conversation | undefined): (snapshot: Snapshot) => boolean {
  if (!conversation) return () => false;
  const familyOf = families(store);
  const [family, turns] = [familyOf(conversation.thread), new Set(conversation.turns)];
  return ({ thread, turn }) =>
    (turn !== undefined && turns.has(turn)) || (thread !== undefined && familyOf(thread) === family);
}

export const overlap = (a: BytePath[], b: BytePath[]): boolean =>
  a.some(x => b.some(y => isWithin(x, y) || isWithin(y, x)));

/** The redo stack, latest first. A redo that moved only the files leaves a rewind's conversation still to be undone. */
export function undoable(store: Store, half: 'files' | 'both'): Restore[] {
  const done = [...store.restores.values()].filter(restore => restore.state === 'done');
  const redos = done.filter(restore => restore.undoes);
  const undone = new Set(redos.map(redo => redo.undoes));
  const movedBack = new Set(redos.filter(redo => redo.from).map(redo => redo.undoes));
  const isOpen = ({ id, from }: Restore): boolean => (half === 'both' && from ? !movedBack.has(id) : !undone.has(id));
  return done.filter(restore => !restore.undoes && isOpen(restore)).reverse();
}
