// Real SQLite, through Python's own module.
import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';

/** A shell command that runs SQL. With `killed` its process dies with the database open, and leaves the log behind. */
export function sqliteScript(file, sql, { killed = false } = {}) {
  const end = killed ? 'os._exit(0)' : 'd.close()';
  return `python3 -c "import os, sqlite3; d = sqlite3.connect('${file}'); d.executescript('${sql}'); ${end}"`;
}

/** The query's first value, from a database that has passed `integrity_check`. */
export function sqlite(path, query) {
  const script = `import sys, sqlite3\nd = sqlite3.connect(sys.argv[1])\nfor q in 'pragma integrity_check', sys.argv[2]: print(d.execute(q).fetchone()[0])\nd.close()`;
  const [integrity, value] = execFileSync('python3', ['-c', script, path, query], { encoding: 'utf8' }).split('\n');
  expect(integrity).toBe('ok');
  return value;
}
