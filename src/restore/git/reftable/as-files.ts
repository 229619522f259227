import { crc32 } from 'node:zlib';
import { nameOf, parentOf, type BytePath } from '../../../base/paths.js';
import { ABSENT, toSpec, type Entry } from '../../../store/entry.js';
import { formatLog, parseLog } from '../reflog.js';
import { isRefName, parsePackedRefs } from '../refs.js';
import type { GitEdit, GitView, Timeline } from '../types.js';
import { cachedReader, exists, textOf, writeText } from '../views.js';
import { listOf, readStack, type Stack } from './stack.js';
import { formatTable, type Table } from './table.js';

/** What a reftable holds that is otherwise a file in the git folder. MERGE_HEAD and FETCH_HEAD are always files. */
const IN_TABLES =
  /^(?:(?:refs|logs)(?:\/|$)|(?:packed-refs|(?:(?:CHERRY_PICK|REVERT|REBASE|BISECT)_)?HEAD|AUTO_MERGE|MERGE_AUTOSTASH|BISECT_EXPECTED_REV)$)/;

type Files = { texts: Map<string, string>; folders: Map<string, Set<string>> };

/** The git folder that a path is in, and the rest of the path. */
function split(commonDir: BytePath, path: BytePath): [gitDir: BytePath, inside: string] {
  const inside = path.startsWith(`${commonDir}/`) ? path.slice(commonDir.length + 1) : '';
  const linked = /^(worktrees\/[^/]+)(?:\/(.*))?$/s.exec(inside);
  return linked ? [`${commonDir}/${linked[1]}`, linked[2] ?? ''] : [commonDir, inside];
}

function toFiles({ refs, logs }: Stack): Files {
  const files: Files = { texts: new Map(), folders: new Map() };
  function add(name: string, path: string, text: string): void {
    if (!isRefName(name) && !/^[A-Z_]+$/.test(name)) return;
    files.texts.set(path, text);
    for (let child = path; child; child = parentOf(child))
      files.folders.getOrInsert(parentOf(child), new Set()).add(nameOf(child));
  }
  for (const [name, value] of refs) add(name, name, `${value}\n`);
  for (const [name, lines] of logs) add(name, `logs/${name}`, formatLog(lines.map(({ line }) => line)));
  return files;
}

/** Shows reftables as the loose refs and reflogs they stand for, so that the planner knows only one way of storing refs. */
export function withTablesAsFiles(timeline: Timeline): Timeline {
  const { commonDir, spans, now } = timeline;
  const readers = new Map<BytePath, (view: GitView) => Files>();
  function filesOf(view: GitView, gitDir: BytePath): Files {
    if (!readers.has(gitDir))
      readers.set(
        gitDir,
        cachedReader(`${gitDir}/reftable`, one => toFiles(readStack(one, gitDir))),
      );
    return readers.get(gitDir)!(view);
  }

  function asFiles(view: GitView): GitView {
    if (!exists(view, `${commonDir}/reftable`)) return view;
    function entry(path: BytePath): Entry {
      const [gitDir, inside] = split(commonDir, path);
      if (!IN_TABLES.test(inside)) return view.entry(path);
      // This spares reading the tables of a span in which they did not change.
      const folder: Entry = { kind: 'folder', mode: 0, hash: toSpec(view.entry(`${gitDir}/reftable`)) };
      if (inside === 'refs' || inside === 'logs') return folder;
      const { texts, folders } = filesOf(view, gitDir);
      const text = texts.get(inside);
      // The text is its own hash, so an edit that copies this entry can be turned into a record.
      if (text !== undefined) return { kind: 'file', mode: 0, size: text.length, hash: text };
      return folders.has(inside) ? folder : ABSENT;
    }
    function names(folder: BytePath): string[] {
      const [gitDir, inside] = split(commonDir, folder);
      if (folder !== gitDir && !IN_TABLES.test(inside)) return view.names(folder);
      const own = folder === gitDir ? view.names(folder) : [];
      return [...new Set([...own, ...(filesOf(view, gitDir).folders.get(inside) ?? [])])];
    }
    function read(path: BytePath): Buffer | undefined {
      if (!IN_TABLES.test(split(commonDir, path)[1])) return view.read(path);
      const found = entry(path);
      return found.kind === 'file' ? Buffer.from(found.hash, 'latin1') : undefined;
    }
    return { entry, names, read };
  }
  return {
    ...timeline,
    now: asFiles(now),
    spans: spans.map(span => ({ before: asFiles(span.before), after: asFiles(span.after) })),
  };
}

/** Turns the edits to those files into one more table on each stack, ahead of the edits to real files. */
export function withFilesAsTables({ now, commonDir }: Timeline, edits: GitEdit[], idSize: number): GitEdit[] {
  if (!exists(now, `${commonDir}/reftable`)) return edits;
  const changes = new Map<BytePath, Map<string, string | undefined>>();
  const others: GitEdit[] = [];
  for (const edit of edits) {
    const [gitDir, inside] = split(commonDir, edit.path);
    if (IN_TABLES.test(inside)) changes.getOrInsert(gitDir, new Map()).set(inside, textIn(edit));
    else others.push(edit);
  }
  const tables = [...changes].flatMap(([gitDir, texts]) => {
    const table = toTable(readStack(now, gitDir), texts);
    const bytes = formatTable(table, idSize);
    const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');
    const name = `0x${hex(table.firstUpdate, 12)}-0x${hex(table.lastUpdate, 12)}-${hex(crc32(bytes), 8)}.ref`;
    return [
      { path: `${gitDir}/reftable/${name}`, bytes },
      writeText(listOf(gitDir), `${textOf(now, listOf(gitDir)) ?? ''}${name}\n`),
    ];
  });
  return [...tables, ...others];
}

function textIn(edit: GitEdit): string | undefined {
  if ('bytes' in edit) return edit.bytes.toString('latin1');
  return edit.entry.kind === 'file' ? edit.entry.hash : undefined;
}

function toTable(stack: Stack, texts: Map<string, string | undefined>): Table {
  const firstUpdate = stack.lastUpdate + 1;
  const table: Table = { firstUpdate, lastUpdate: firstUpdate, refs: new Map(), logs: [] };
  for (const [path, text] of texts) {
    if (path === 'packed-refs') {
      for (const [name, lines] of parsePackedRefs(text ?? '')) table.refs.set(name, lines.split(' ', 1)[0]);
    } else if (path.startsWith('logs/')) {
      // Lines are ordered by number, so all from the first that differs are deleted and written again.
      const name = path.slice('logs/'.length);
      const [old, lines] = [stack.logs.get(name) ?? [], parseLog(text ?? '')];
      let kept = 0;
      while (old[kept] && lines[kept] && formatLog([old[kept]!.line]) === formatLog([lines[kept]!])) kept++;
      for (const { update } of old.slice(kept)) table.logs.push({ name, update, line: undefined });
      for (const [position, line] of lines.slice(kept).entries())
        table.logs.push({ name, update: firstUpdate + position, line });
      table.lastUpdate = Math.max(table.lastUpdate, firstUpdate + lines.length - kept - 1);
    } else table.refs.set(path, text?.trim());
  }
  return table;
}
