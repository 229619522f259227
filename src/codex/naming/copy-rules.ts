import { basename } from 'node:path';
import { isFolder, isRealFolder, namesIn } from './places.js';
import { absolute, UNKNOWN } from './reading.js';
import { rule, somewhereIn, through, type Invocation, type Rule } from './rule.js';

const TARGET = '-t --target-directory';
const isRemote = (path: string): boolean => /^[^/\\]{2,}:/.test(path);
const nameOf = (path: string): string =>
  path.includes(UNKNOWN) ? UNKNOWN : basename(path.replace(/^[^/\\]{2,}:/, ''));

function split(call: Invocation, targetOption = TARGET): { sources: string[]; target: string } {
  const [folder] = call.values(targetOption);
  if (folder !== undefined) return { sources: call.operands, target: through(folder) };
  return { sources: call.operands.slice(0, -1), target: call.operands.at(-1) ?? '' };
}

/** Where `sources` land. Of one that `spills`, the contents land in the folder. */
async function landings(sources: string[], target: string, cwd: string, spills: RegExp): Promise<string[]> {
  const intoFolder = target.endsWith('/') || sources.length > 1 || (await isFolder(absolute(cwd, target)));
  if (!intoFolder) return [target];
  const paths: string[] = [];
  for (const source of sources) {
    if (spills.test(source) && isRemote(source)) paths.push(await somewhereIn(target, cwd));
    const names = spills.test(source) ? await namesIn(absolute(cwd, source)) : [nameOf(source)];
    for (const name of names) paths.push(`${target}/${name}`);
  }
  return paths;
}

// BSD's cp also takes `folder/` for its contents.
const CP_SPILLS = process.platform === 'darwin' ? /(^|\/)\.$|\/$/ : /(^|\/)\.$/;

function destinations(call: Invocation): string[] | Promise<string[]> {
  const { sources, target } = split(call);
  if (call.has('-T --no-target-directory')) return [target];
  if (call.has('--parents')) return sources.map(source => `${target}/${source}`);
  return landings(sources, target, call.cwd, CP_SPILLS);
}

const RSYNC_VALUED =
  '-e -f -T -B --rsh --exclude --include --filter --exclude-from --include-from --files-from --backup-dir --link-dest --chmod --log-file';

async function rsync(call: Invocation): Promise<string[]> {
  const { sources, target } = split(call, '');
  if (call.has('-n --dry-run --list-only') || sources.length === 0) return [];
  const moved = call.has('--remove-source-files') ? sources.filter(source => !isRemote(source)) : [];
  if (isRemote(target)) return moved;
  const spills = /(^|\/)\.$|[/:]$/;
  const deletes = call.args.some(arg => arg.startsWith('--del'));
  if (deletes && sources.some(source => spills.test(source))) return [...moved, through(target)];
  if (call.has('-R --relative --files-from')) return [...moved, await somewhereIn(target, call.cwd)];
  const paths = await landings(sources, target, call.cwd, spills);
  return [...moved, ...paths, ...(call.has('-K --keep-dirlinks') ? paths.map(through) : [])];
}

export const COPY_RULES: Record<string, Rule> = {
  'cp gcp': rule(`${TARGET} -S --suffix`, destinations),
  install: rule(`${TARGET} -m -o -g -S`, call => (call.has('-d') ? [] : destinations(call))),
  'mv gmv': rule(`${TARGET} -S --suffix`, async call => [...split(call).sources, ...(await destinations(call))]),
  ln: rule(`${TARGET} -S --suffix`, async call => {
    if (call.operands.length === 1 && !call.has(TARGET)) return [nameOf(call.operands[0]!)];
    const { target } = split(call);
    const isLinkItself = call.has('-n -h --no-dereference') && !(await isRealFolder(absolute(call.cwd, target)));
    return isLinkItself ? [target] : destinations(call);
  }),
  scp: rule('-P -i -o -F -J -l -c -S', call => {
    const { sources, target } = split(call, '');
    return isRemote(target) ? [] : landings(sources, target, call.cwd, CP_SPILLS);
  }),
  ditto: rule('', async call => [await somewhereIn(split(call, '').target, call.cwd)]),
  rsync: rule(RSYNC_VALUED, rsync),
};
