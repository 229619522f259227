import { spawnSync } from 'node:child_process';
import { homedir, tmpdir } from 'node:os';
import { relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../src/base/find-program.ts';
import { namedPaths } from '../../src/codex/named-paths.ts';
import { filesIn, GIT_ENV, scratchFolder } from '../support/files.js';

vi.mock('node:worker_threads', async original => {
  const real = await original();
  const spy = vi.fn(function (...args) {
    return new real.Worker(...args);
  });
  return { ...real, Worker: spy };
});

const PATIENT_MS = 60_000;
const hasShell = shell => process.env.CODEXR_TEST_ALL_SHELLS || findProgram(shell);

function setEnv(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** A workspace `w`, beside folders that only a name can get saved. */
function workspace(shell = 'bash') {
  setEnv('SHELL', shell);
  const top = filesIn(scratchFolder());
  const names =
    'w/.env w/x.log w/dir/inner n/a.txt n/b.txt n/c.md n/deep/.env n/deep/d.txt real/apps/one p1 p2 p3 a.md';
  top.write(Object.fromEntries([...names.split(' '), 'n/e f.txt'].map(name => [name, `z\n${name}\n`])));
  top.sh('mkdir w/stage; ln -s ../../real/apps w/stage/apps');
  return { top, cwd: top.path('w') };
}

async function named(command, cwd, { tool = 'Bash', input = { command }, limit = PATIENT_MS } = {}) {
  const { paths, complete } = await namedPaths({ tool, input, cwd }, limit);
  return { paths: paths.map(path => relative(cwd, path)).sort(), complete };
}

const exactly = paths => ({ paths: [...paths].sort(), complete: true });

test.each([
  ['cat .env; grep x .env | sort < .env; ls *', []],
  ['rm -rf .env ../notes.txt "a b" -- -dash', ['.env', '../notes.txt', 'a b', '-dash']],
  ['rm *.log .e* dir/*', ['x.log', '.env', 'dir/inner']],
  ["rm '*.log' \\*", ['*.log', '*']],
  ['rm .env{,.local}', ['.env', '.env.local']],
  ['cp .env backup', ['backup']],
  ['cp -r .env x.log dir', ['dir/.env', 'dir/x.log']],
  ['cp -t dir .env', ['dir/.env']],
  ['cp .env $(mktemp)', []],
  ['mv .env ../moved', ['.env', '../moved']],
  ["sed -i 's/a/b/' .env; sed -n p x.log; sed -i.bak -e s/a/b/ one; sed -i '' s/a/b/ two", ['.env', 'one', 'two']],
  ["perl -pi -e 's/a/b/' .env", ['.env']],
  ['echo x | sudo tee -a .env; truncate -s 0 x.log; dd if=a of=b', ['.env', 'x.log', 'b']],
  ['make > out 2>> err 2>&1; echo &> both', ['out', 'err', 'both']],
  ['cat > made <<EOF\nrm not-a-command\nEOF\nrm after', ['made', 'after']],
  ['(cd dir && rm inner); rm outer; cd .. && rm up', ['dir/inner', 'outer', '../up']],
  ['F=.env; for g in a b; do rm "$F" ${g}.txt $UNSET_ANYWHERE/x; done', ['.env', 'a.txt', 'b.txt']],
  ['if true; then env A=1 /bin/rm a; fi; bash -lc "rm b"; echo "$(rm c)" # rm d', ['a', 'b', 'c']],
  ['rm a "unclosed', ['a', 'unclosed']],
  ['rm stage/apps', ['stage/apps']],
  ['ln -sfn dir stage/apps', ['stage/apps']],
  ['rm app/[id].tsx *.none', ['app/[id].tsx']],
  ['cd "$(mktemp -d)" && rm -r a', []],
  ['chmod -x .env; chown -R me: ../n; chown -h me stage/apps', ['.env', '../n', 'stage/apps']],
  ['curl -fsSLo ../p1 URL; curl -O host/a.tgz?x; wget -P dir host/b; curl -o - URL', ['../p1', 'a.tgz', 'dir/b']],
  ['sqlite3 -json a.db "drop table t"; sqlite3 b.db "select 1"', ['a.db', 'a.db-wal', 'a.db-shm', 'a.db-journal']],
  ['rsync -a --delete dir/ stage/apps; rsync -a dir host:x; rsync -n --delete a/ b', ['../real/apps']],
  ['rsync -a dir/ ../n; rsync -a --remove-source-files .env ../n', ['../n/inner', '.env', '../n/.env']],
  ['unzip -o a.zip -d ../n; unzip -l b.zip; tar tf a.tar; zip -rm ../z dir', ['../n', '../z.zip', 'dir']],
  ['find ../n -name deep -prune -o -name "*.txt" ! -name "e*" -mtime +1 -delete', ['../n/a.txt', '../n/b.txt']],
  ['find ../n -exec grep x {} +; find ../n | xargs wc; gzip -c .env; git -C .. status', []],
  ['uv run black ../a.py; pnpm exec rimraf dir; pnpm remove rm', ['../a.py', 'dir']],
  ['npx prettier --write ../a.md; prettier --check .env', ['../a.md']],
  ['cmd /c "del /f /q dir\\inner & rd /s /q ..\\n & echo x>out 2>nul"', ['dir/inner', '../n', 'out']],
  ['cmd /c "cd /d ..\\n && ren a.txt z.txt && copy /y c.md deep"', ['../n/a.txt', '../n/z.txt', '../n/deep/c.md']],
  ['cmd /c "if exist x.log (del *.LOG) & move .env dir"', ['x.log', '.env', 'dir/.env']],
  ['cmd /c "del /s ..\\n\\d.txt & robocopy dir ..\\real /MIR"', ['../n/d.txt', '../n/deep/d.txt', '../real']],
  ['pwsh -NoProfile -Command "rm dir\\inner; Get-Content .env; Remove-Item Env:X"', ['dir/inner']],
])('%s', async (script, expected) => {
  expect(await named(script, workspace().cwd)).toEqual(exactly(expected));
});

/** Runs the script. All that it changes must lie in a named path, and no bystander may. */
async function expectCovered(shell, script, prepare = ':') {
  const { top, cwd } = workspace(shell);
  top.write({ bystander: '' });
  top.sh(prepare);
  const { paths, complete } = await namedPaths({ tool: 'Bash', input: { command: script }, cwd }, PATIENT_MS);
  // The scanner resolves the links among a path's folders.
  const real = paths.map(path => path.replace('/w/stage/apps/', '/real/apps/'));
  const before = top.state();
  const env = { ...process.env, ...GIT_ENV, HOME: scratchFolder(), POWERSHELL_TELEMETRY_OPTOUT: '1' };
  spawnSync(shell, ['-c', script], { cwd, env, stdio: 'ignore' });
  const after = top.state();
  const changed = Object.keys({ ...before, ...after }).filter(name => before[name] !== after[name]);
  const isNamed = name => real.some(path => `${top.path(name)}/`.startsWith(`${path}/`));
  expect(changed).not.toEqual([]);
  expect([changed.filter(name => !isNamed(name)), isNamed('bystander'), complete]).toEqual([[], false, true]);
}

const REPOSITORY = 'cd n; git init -q; git add a.txt deep; git commit -qm one; git branch idea; echo more >>a.txt';

describe('names all that the real command changes', () => {
  test.each([
    ['rm -r stage/apps/'],
    ['cd stage/apps && rm -r ../apps/one ../../w/dir'],
    ['rm -r stage/apps/../apps'],
    ['rm -r "$(readlink -f stage/apps)"'],
    ['chmod -R 700 stage/apps'],
    ['cp -r dir/. stage/apps'],
    ['find stage/apps/ -type f -delete'],
    ['rm ../p{1..3}'],
    ['rm ../{a,n/{b,c}}.md ../n/{"e f",a}.t*'],
    ['for i in $(seq 2); do rm ../p$i; done'],
    ['for f in ../n/*.txt; do mv "$f" "${f%.txt}.old"; done'],
    ['for f in ../n/*.txt; do cp "$f" "../real/${f##*/}"; cp "$f" "${f//txt/x}"; done'],
    ['a=(../p1 "../n/e f.txt"); a+=(../p2); rm "${a[@]}" "${UNSET_ANYWHERE:-../p3}"'],
    ['F="../p1 ../n/*.md"; rm $F'],
    ['wipe() { rm -r "$1"; shift; rm "$@"; }; wipe ../n ../p1 ../p2'],
    ['pushd ../n; rm a.txt; popd; cd ../real; cd -; eval "rm .env"'],
    ['rm "$(dirname "$(pwd)")/p1" $(ls ../n/*.md)'],
    ['bash <<EOF\ncd ../n\nrm a.txt\nEOF'],
    ['env -C ../n timeout -s KILL 5 nice -n 1 rm a.txt'],
    ['sort -o ../p1 ../p1; uniq ../p1 ../p2; gzip ../p3'],
    ['gunzip ../p1.gz', 'gzip p1'],
    ["find ../n -name '*.md' -delete"],
    ["find ../n \\( -name '*.md' -o -iname 'D.*' \\) -type f -exec rm {} \\;"],
    ['find ../n -name \'*.txt\' -execdir sh -c \'mv "$1" "$1.old"\' _ {} \\;'],
    ["find ../n -name '*.txt' -print0 | sort -z | xargs -0 rm"],
    ['find ../n -type f | while IFS= read -r f; do : >"$f"; done'],
    ['while read f; do rm "$f"; done < <(ls ../p*)'],
    ['xargs -I % mv % ../real < ../list', 'printf "../p1\\n../p2\\n" >list'],
    ['grep -rl txt ../n/deep | xargs sed -i s/z/y/'],
    ['cd ../n; ls | grep md | xargs rm'],
    ['tar xf ../a.tar -C stage/apps; tar -cf ../p1 dir', 'tar cf a.tar p1'],
    ['if false; then cd dir; else cd ../n; rm a.txt; fi'],
    ['cd ../n/deep; cd "$(git rev-parse --show-toplevel)"; git ls-files | xargs rm', REPOSITORY],
    ['git -C ../n reset --hard', REPOSITORY],
    ['git -C ../n/deep stash -u', REPOSITORY],
    ['cd ../n && git clean -fdx', REPOSITORY],
    ['git -C .. -C n branch -D idea', REPOSITORY],
  ])('%s', (script, prepare) => expectCovered('bash', script, prepare));

  test.runIf(hasShell('zsh')).each(['rm ../**/.env', 'for f in ../n/*.txt; do rm $f; done', 'rm ../n/*(.)'])(
    'zsh: %s',
    script => expectCovered('zsh', script),
  );

  test
    .runIf(hasShell('pwsh'))
    .each([
      "Remove-Item -Recurse -Force -LiteralPath '..\\n'; del ..\\p1, ..\\p2 -ErrorAction Stop",
      "Set-Content -Value 'a;b' -Path ../p1; 'x' | Out-File -Encoding utf8 ../p2; echo x >../p3 2>$null",
      "@'\nRemove-Item ../bystander\n'@ | Set-Content ../p1 # del ../bystander",
      'Move-Item ..\\n\\*.txt -Dest ..\\real; Copy-Item -Force .env ../p1; Rename-Item ../p2 q',
      'Get-ChildItem ../n -Recurse -Filter *.txt |\n Where-Object { $_.Length -gt 0 } | Remove-Item',
      'gci ../n -File | ForEach-Object { Clear-Content $_.FullName }',
      "$d = Join-Path .. n; foreach ($f in 'a','b') { if (Test-Path $d) { ri \"$d/$f.txt\" } }",
      'Push-Location ../n; New-Item -Force a.txt; Pop-Location; [IO.File]::WriteAllText("$PWD/../p1", \'x\')',
    ])('PowerShell: %s', script => expectCovered('pwsh', script));
});

test('git names the files that it is given, and nothing in the repository of the workspace', async () => {
  const { top, cwd } = workspace();
  top.sh(`git init -q; ${REPOSITORY}`);
  const script = 'git -C ../n checkout -- a.txt; git -C ../n restore deep; git -C ../n stash list; git reset --hard';
  expect(await named(script, cwd)).toEqual(exactly(['../n/a.txt', '../n/deep']));
});

test('unpacking into the home folder names what the archive holds, and never the folder', async () => {
  const { top, cwd } = workspace();
  top.sh('tar cf w/a.tar p1 n/deep');
  setEnv('HOME', top.path('real'));
  expect(await named('tar xf a.tar -C ~', cwd)).toEqual(
    exactly(['../real/p1', '../real/n/deep/.env', '../real/n/deep/d.txt']),
  );
  expect(await named(`tar xf not-yet.tar -C ${tmpdir()}`, cwd)).toEqual({ paths: [], complete: false });
});

test('~ is the home folder only where the shell takes it so', async () => {
  const { paths } = await namedPaths({ tool: 'Bash', input: { command: 'rm ~/a "~/b" $HOME/c' }, cwd: '/w' });
  expect(paths).toEqual([`${homedir()}/a`, '/w/~/b', `${process.env.HOME}/c`]);
});

test('a patch names its files, also when piped through the shell', async () => {
  const patch =
    '*** Begin Patch\r\n*** Update File: a b\r\n*** Move to: /w/c\r\n+*** Add File: content\r\n*** Delete File: ../d\r\n*** End Patch';
  expect(await named(patch, '/w/x', { tool: 'apply_patch' })).toEqual(exactly(['a b', '../c', '../d']));
  expect(await named(`cd x && apply_patch <<'EOF'\n${patch}\nEOF`, '/w')).toEqual(exactly(['x/a b', 'c', 'd']));
});

test.each([
  ['write_file', { path: '.env.local', content: '/w/not.txt\n' }, ['.env.local']],
  ['move_file', { source: '/w/a', destination: '../b' }, ['a', '../b']],
  [
    'applyEdits',
    { projectPath: '/w/all', edits: [{ filePath: 'a', uri: pathToFileURL('/w/b c').href }] },
    ['a', 'b c'],
  ],
  ['convert', { files: ['a', 'https://example.com/b'], into: '/w/c.pdf', title: 'd' }, ['a', 'c.pdf']],
  ['read_file', { path: '.env' }, []],
  ['get_report', { path: 'a', output_file: 'b' }, ['b']],
  ['run', { command: 'rm a' }, ['a']],
  ['ping', null, []],
])('the MCP tool %s', async (name, input, expected) => {
  expect(await named('', '/w', { tool: `mcp__files__${name}`, input })).toEqual(exactly(expected));
});

describe('limits', () => {
  const SLOW = '*a*a*a*a*a*a*a*a*a*a*a*a*a*b';

  test('a loop over 1,500 files names them all', async () => {
    const { top, cwd } = workspace();
    const names = Array.from({ length: 1500 }, (_, i) => `many/${i}.txt`);
    top.write(Object.fromEntries(names.map(name => [name, ''])));
    expect(await named('for f in ../many/*.txt; do rm "$f"; done', cwd)).toEqual(
      exactly(names.map(name => `../${name}`)),
    );
  });

  test('no worker starts unless a destructive command needs the disk searched', async () => {
    const { top, cwd } = workspace();
    top.write({ [`w/${'a'.repeat(60)}`]: '' });
    Worker.mockClear();
    const script = `for f in ${SLOW}; do :; done; ls *.ts; find . | xargs wc; cp .env dir; npm test >out`;
    expect(await named(script, cwd)).toEqual(exactly(['dir/.env', 'out']));
    expect(Worker).not.toHaveBeenCalled();
    await named('rm *.log', cwd);
    expect(Worker).toHaveBeenCalledOnce();
  });

  test('a pattern that takes too long names its folder, and the rest is still named', async () => {
    const { top, cwd } = workspace();
    top.write({ [`n/${'a'.repeat(60)}`]: '' });
    expect(await named(`rm ../n/${SLOW}; rm .env`, cwd, { limit: 1000 })).toEqual({
      paths: ['../n', '.env'],
      complete: false,
    });
  });

  test.each([
    ['braces', 'rm ../n/{1..99999999}; rm .env', ['../n', '.env']],
    ['a variable that doubles', `rm .env; a=x; ${'a=$a$a; '.repeat(60)}`, ['.env']],
    ['a function that calls itself', 'rm .env; f() { f; f; f; }; f', ['.env']],
  ])('%s', async (_, script, paths) => {
    expect(await named(script, workspace().cwd)).toEqual({ paths, complete: false });
  });

  test('any script at all gets an answer', async () => {
    const pieces =
      'rm mv cd find xargs tar git ln sh pwsh cmd env del Remove-Item -c /c -C -exec a .. = $a ${a% $( ( ) { } \' " ` \\ | ; & > << , \n \0';
    const script = fc.array(fc.tuple(fc.constantFrom(...pieces.split(' ')), fc.constantFrom(' ', ' ', '')));
    const { cwd } = workspace();
    const property = fc.property(script, async words => {
      const { paths } = await namedPaths({ tool: 'Bash', input: { command: words.flat().join('') }, cwd });
      expect(paths.filter(path => !path.startsWith('/') || /[\0\x01]/.test(path))).toEqual([]);
    });
    await fc.assert(property, { seed: 5, numRuns: 1500 });
  });
});
