import { homedir } from 'node:os';
import { relative } from 'node:path';
import { expect, test } from 'vitest';
import { patchPaths, shellPaths } from '../../src/codex/named-paths.ts';
import { filesIn, scratchFolder } from '../support/files.js';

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
])('%s', (script, expected) => {
  const files = filesIn(scratchFolder());
  files.write({ '.env': '', 'x.log': '', 'dir/inner': '' });
  expect(
    shellPaths(script, files.root)
      .map(path => relative(files.root, path))
      .sort(),
  ).toEqual(expected.sort());
});

test('~ is the home folder only where the shell takes it so', () => {
  expect(shellPaths('rm ~/a "~/b" $HOME/c', '/w')).toEqual([`${homedir()}/a`, '/w/~/b', `${process.env.HOME}/c`]);
});

test('a patch names its files, also when piped through the shell', () => {
  const patch =
    '*** Begin Patch\r\n*** Update File: a b\r\n*** Move to: /c\r\n+*** Add File: content\r\n*** Delete File: ../d\r\n*** End Patch';
  expect(patchPaths(patch, '/w/x')).toEqual(['/w/x/a b', '/c', '/w/d']);
  expect(shellPaths(`cd x && apply_patch <<'EOF'\n${patch}\nEOF`, '/w')).toEqual(['/w/x/a b', '/c', '/w/d']);
});
