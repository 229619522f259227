import fs from 'node:fs';
import { basename, join } from 'node:path';
import { MISSING, tolerate } from '../base/errors.js';
import { isCompressed, parseLine, RolloutLines } from './rollout-lines.js';

export interface RolloutFile {
  path: string;
  thread: string;
  /** Esc-Esc gives a thread a further file, with an id of its own. The first file has the thread's. */
  id: string;
  archived: boolean;
}

export interface SessionMeta {
  id: string;
  cwd: string;
  runtime_workspace_roots?: string[];
  forked_from_id?: string;
  thread_source?: string;
  /** An object for a sub-agent. */
  source?: unknown;
  history_base?: { thread_id: string; end_byte_offset: number };
}

const NAME = /^rollout-.*?-([0-9a-f]{8}-[0-9a-f-]{27})(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst)?$/;
const META_READ_BYTES = 64 * 1024;

export const isSideChat = (meta: SessionMeta): boolean => meta.thread_source?.includes('side') ?? false;

export const threadOfPath = (path: string): string | undefined => NAME.exec(basename(path))?.[1];

/** Ids are UUIDv7, which begin with their time. */
export const timeOfId = (id: string): number => parseInt(id.replace('-', '').slice(0, 12), 16);

/** Those whose names hold `part`, archived ones included. A folder that cannot be read is an error, never "none". */
export function listRollouts(home: string, part = ''): RolloutFile[] {
  const found: RolloutFile[] = [];
  const visit = (folder: string, archived: boolean): void => {
    const names = new Set(tolerate(MISSING, () => fs.readdirSync(folder)));
    for (const name of names) {
      // While Codex packs or unpacks a file there are two, and the plain one is whole.
      if (isCompressed(name) && names.has(basename(name, '.zst'))) continue;
      if (/^\d+$/.test(name)) visit(join(folder, name), archived);
      const [, thread, id] = (name.includes(part) && NAME.exec(name)) || [];
      if (thread) found.push({ path: join(folder, name), thread, id: id ?? thread, archived });
    }
  };
  visit(join(home, 'sessions'), false);
  visit(join(home, 'archived_sessions'), true);
  return found;
}

/** The file that a thread is written to now. A prefix of its id will do. */
export function currentRollout(home: string, thread: string): RolloutFile | undefined {
  const files = listRollouts(home, thread).filter(file => file.thread.startsWith(thread));
  return files.sort((a, b) => a.id.localeCompare(b.id)).at(-1);
}

/** Sub-agents and side chats go with their parent, and are no conversations of their own. */
const isConversation = (meta: SessionMeta): boolean => !isSideChat(meta) && typeof meta.source !== 'object';

/** The conversations forked from a thread, directly or not, oldest first. */
export function forksOf(home: string, thread: string): RolloutFile[] {
  const family = new Set([thread]);
  const newer = listRollouts(home)
    .filter(file => file.thread > thread)
    .sort((a, b) => a.id.localeCompare(b.id));
  return newer.filter(file => {
    const meta = readMeta(file.path);
    return meta && isConversation(meta) && family.has(meta.forked_from_id ?? '') && family.add(file.thread);
  });
}

/** Undefined until the first line is whole. */
export function readMeta(path: string): SessionMeta | undefined {
  const lines = tolerate(MISSING, () => new RolloutLines(path, Infinity, META_READ_BYTES));
  if (!lines) return undefined;
  try {
    let first: Buffer | undefined;
    while (lines.read(line => (first ??= Buffer.from(line))) && !first);
    return first && parseLine<SessionMeta>(first)?.payload;
  } finally {
    lines.close();
  }
}
