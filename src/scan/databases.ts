import type { BytePath } from '../base/paths.js';

const HEADER = Buffer.from('SQLite format 3\0');

/** SQLite keeps these beside a database. One of another moment than the database's corrupts it. */
export const SIDECARS: string[] = ['-wal', '-shm', '-journal'];

/** The files by which the data folder of PostgreSQL, MySQL, MongoDB, LevelDB or RocksDB is known. */
export const DATABASE_MARKERS: string[][] = [
  ['PG_VERSION', 'postgresql.conf'],
  ['ibdata1'],
  ['WiredTiger', 'WiredTiger.turtle'],
  ['CURRENT', 'LOCK'],
];

export const hasDatabaseHeader = (bytes: Buffer): boolean =>
  bytes[0] === HEADER[0] && HEADER.equals(bytes.subarray(0, HEADER.length));

/** The database that a path would be a sidecar of, by its name. */
export function databaseOfSidecar(path: BytePath): BytePath | undefined {
  const suffix = SIDECARS.find(known => path.endsWith(known));
  return suffix && path.slice(0, -suffix.length);
}
