// `npm install -g <git URL>` builds in a temporary clone, with an inner npm that wrongly inherits --global. That npm
// installs no dependencies, and links the clone into the global folder, where the link would outlive the clone.
// The outer npm must not be unpacking dependencies there meanwhile: a bundled one in package.json sees to that.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';

const {
  _PACOTE_NO_PREPARE_: inClone,
  npm_config_global: global,
  npm_config_global_prefix: prefix,
  npm_execpath: npm,
} = process.env;

if (inClone && global === 'true') {
  execFileSync(process.execPath, [npm, 'ci', '--global=false', '--prefix=.', '--include=dev', '--ignore-scripts'], {
    stdio: 'inherit',
  });
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'codexr');
  if (
    fs.lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() &&
    fs.realpathSync(installed) === fs.realpathSync('.')
  ) {
    fs.unlinkSync(installed);
    fs.mkdirSync(installed);
  }
}
await import('./build.js');
