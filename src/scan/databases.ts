import type { BytePath } from '../base/paths.js';

const HEADERS = [
  { at: 0, mark: Buffer.from('SQLite format 3\0') },
  { at: 8, mark: Buffer.from('DUCK') },
];

/** SQLite keeps these beside a database, and DuckDB the last. One of another moment than the database's corrupts it. */
export const SIDECARS: string[] = ['-wal', '-shm', '-journal', '.wal'];

/** The files by which the data folder of PostgreSQL, MySQL, MongoDB, LevelDB or RocksDB is known. */
export const DATABASE_MARKERS: string[][] = [
  ['PG_VERSION', 'postgresql.conf'],
  ['ibdata1'],
  ['WiredTiger', 'WiredTiger.turtle'],
  ['CURRENT', 'LOCK'],
];

export const hasDatabaseHeader = (bytes: Buffer): boolean =>
  HEADERS.some(({ at, mark }) => bytes[at] === mark[0] && mark.equals(bytes.subarray(at, at + mark.length)));

/** The database that a path would be a sidecar of, by its name. */
export function databaseOfSidecar(path: BytePath): BytePath | undefined {
  const suffix = SIDECARS.find(known => path.endsWith(known));
  return suffix && path.slice(0, -suffix.length);
}
