import type { BytePath } from '../../../base/paths.js';
import { isNull, type LogLine } from '../reflog.js';
import type { GitView } from '../types.js';
import { bytesOf, textOf, Unreadable } from '../views.js';
import { parseTable, type Table } from './table.js';

/** What a git folder's tables come to, newer ones overriding older. */
export interface Stack {
  lastUpdate: number;
  refs: Map<string, string>;
  /** Oldest line first. */
  logs: Map<string, { update: number; line: LogLine }[]>;
}

export const listOf = (gitDir: BytePath): BytePath => `${gitDir}/reftable/tables.list`;

function readTable(view: GitView, path: BytePath): Table {
  const bytes = bytesOf(view, path);
  try {
    return parseTable(bytes ?? Buffer.alloc(0));
  } catch {
    throw new Unreadable(path, 'is damaged');
  }
}

export function readStack(view: GitView, gitDir: BytePath): Stack {
  const stack: Stack = { lastUpdate: 0, refs: new Map(), logs: new Map() };
  const logs = new Map<string, Map<number, LogLine | undefined>>();
  for (const file of textOf(view, listOf(gitDir))?.match(/[^\n]+/g) ?? []) {
    if (file.includes('/')) throw new Unreadable(listOf(gitDir), 'is damaged');
    const table = readTable(view, `${gitDir}/reftable/${file}`);
    stack.lastUpdate = Math.max(stack.lastUpdate, table.lastUpdate);
    for (const [name, value] of table.refs) {
      if (value === undefined) stack.refs.delete(name);
      else stack.refs.set(name, value);
    }
    for (const { name, update, line } of table.logs) {
      logs.getOrInsertComputed(name, () => new Map()).set(update, line);
    }
  }
  for (const [name, byUpdate] of logs) {
    // A line from nothing to nothing only marks that the log exists.
    const lines = [...byUpdate].flatMap(([update, line]) =>
      line && !isNull(line.from + line.to) ? [{ update, line }] : [],
    );
    if (lines.length > 0)
      stack.logs.set(
        name,
        lines.sort((one, other) => one.update - other.update),
      );
  }
  return stack;
}
