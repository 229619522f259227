import type { BytePath } from '../../base/paths.js';
import type { Findings, GitEdit, GitView, Timeline } from './types.js';
import { changedFiles, isSame, textOf, writeText } from './views.js';

/** These say how the repository is laid out on disk, so the old text could make it unreadable. */
const LAYOUT = /^[ \t]*(?:repositoryformatversion|worktree|sparse\w*|promisor|partialclone\w*)[ \t]*=.*$/gim;
const HEADING = /^[ \t]*\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\]/;

/** A config file's sections in order, under titles such as `remote origin`. A title may come more than once. */
function parseConfig(text: string): { title: string; text: string }[] {
  const sections = [{ title: '', text: '' }];
  for (const line of text.match(/[^\n]*\n|[^\n]+/g) ?? []) {
    const heading = sections.at(-1)!.text.endsWith('\\\n') ? null : HEADING.exec(line);
    if (heading) sections.push({ title: [heading[1]!.toLowerCase(), heading[2] ?? []].flat().join(' '), text: '' });
    sections.at(-1)!.text += line.endsWith('\n') ? line : `${line}\n`;
  }
  return sections;
}

function sectionsIn(view: GitView, path: BytePath): Map<string, string> {
  const sections = new Map<string, string>();
  for (const { title, text } of parseConfig(textOf(view, path) ?? ''))
    sections.set(title, (sections.get(title) ?? '') + text);
  return sections;
}

export function idSizeOf({ now, spans, commonDir }: Timeline): number {
  const config = now.read(`${commonDir}/config`) ?? spans[0]?.before.read(`${commonDir}/config`);
  return /^[ \t]*objectformat[ \t]*=[ \t]*"?sha256/im.test(config?.toString('latin1') ?? '') ? 32 : 20;
}

function whatHappened(wasThere: boolean, isThere: boolean): string {
  if (!wasThere) return 'was added';
  return isThere ? 'was changed' : 'was removed';
}

/** Section by section. Values are never shown, since a URL or a header may hold a password. */
export function planConfig(
  { spans, now }: Timeline,
  path: BytePath,
  comesOrGoes: (branch: string) => boolean,
): Findings {
  const changed = spans.filter(({ before, after }) => !isSame(before, after, path));
  if (changed.length === 0) return {};
  const current = sectionsIn(now, path);
  const targets = new Map(current);
  const stuck = new Set<string>();
  const layoutOf = (text = ''): string => text.match(LAYOUT)?.join() ?? '';
  for (const span of changed.toReversed()) {
    const [before, after] = [sectionsIn(span.before, path), sectionsIn(span.after, path)];
    for (const title of new Set([...before.keys(), ...after.keys()])) {
      const [old = '', left = '', value = ''] = [before, after, targets].map(sections => sections.get(title));
      if (old === left || old === value) continue;
      // A config without `core` is one that was wiped, and any layout is better than none.
      const isLayout = after.has('core') && (title === 'extensions' || layoutOf(old) !== layoutOf(left));
      if (value !== left || isLayout) stuck.add(title);
      else targets.set(title, old);
    }
  }

  const isNamed = (title: string): boolean => title !== '' && !title.startsWith('branch ');
  const differing = [...targets.keys()].filter(title => targets.get(title) !== (current.get(title) ?? ''));
  const hasRemote = differing.some(title => title.startsWith('remote '));
  // A branch's upstream goes with the branch or with the remote, and is not worth a remark of its own.
  const titles = new Set(
    differing.filter(title => isNamed(title) || hasRemote || comesOrGoes(title.slice('branch '.length))),
  );
  const subject = (title: string): string => (title.startsWith('remote ') ? title : `[${title}] in git's config`);
  const lasting = [...stuck]
    .filter(isNamed)
    .map(title => `a change to ${subject(title)} stays: see \`git config --local --list\``);
  const remarks = [...titles]
    .filter(isNamed)
    .map(title => `${subject(title)} ${whatHappened(!!targets.get(title), current.has(title))}`);
  if (titles.size === 0) return { remarks: lasting, lasting };

  const unwritten = new Set(titles);
  const take = (title: string): string => (unwritten.delete(title) ? targets.get(title)! : '');
  const parts = parseConfig(textOf(now, path) ?? '').map(({ title, text }) => (titles.has(title) ? take(title) : text));
  const text = [...parts, ...[...unwritten].map(take)].join('');
  return { remarks: [...remarks, ...lasting], lasting, edits: [writeText(path, text)] };
}

/** Hooks and the repository's own ignore and attribute rules, each as a whole file. */
export function planHooksAndRules({ spans, now, commonDir }: Timeline): Findings {
  const targets = new Map<BytePath, GitView>();
  const stuck = new Set<BytePath>();
  for (const span of spans.toReversed()) {
    const paths = ['hooks', 'info/exclude', 'info/attributes'].flatMap(name =>
      changedFiles(span, `${commonDir}/${name}`),
    );
    for (const path of paths.filter(path => !path.endsWith('.sample'))) {
      const view = targets.get(path) ?? now;
      if (isSame(view, span.before, path)) continue;
      const arePlain = [view, span.before].every(one => ['file', 'absent'].includes(one.entry(path).kind));
      if (arePlain && isSame(view, span.after, path)) targets.set(path, span.before);
      else stuck.add(path);
    }
  }
  const subject = (path: BytePath): string => path.slice(commonDir.length + 1).replace(/^hooks\//, 'hook ');
  const lasting = [...stuck].map(path => `a change to git's ${subject(path)} stays: check it by hand`);
  const edits = [...targets]
    .filter(([path, view]) => !isSame(view, now, path))
    .map(([path, view]) => ({ path, entry: view.entry(path) }) satisfies GitEdit);
  const remarks = edits.map(
    ({ path, entry }) => `${subject(path)} ${whatHappened(entry.kind === 'file', now.entry(path).kind === 'file')}`,
  );
  return { remarks: [...remarks, ...lasting], lasting, edits };
}
