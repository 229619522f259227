// Most volumes of macOS and Windows answer to a name in any case, and those of macOS in any Unicode form too.
import { nameOf, parentOf, toBytes, toText, type BytePath } from '../base/paths.js';
import { statOf, tryListNames } from './stat.js';

const NON_ASCII = /[\x80-\xff]/;

/** The same for all spellings that such a volume takes for one name. */
export const fold = (bytes: string): string =>
  NON_ASCII.test(bytes) ? toBytes(toText(bytes).normalize().toLowerCase()) : bytes.toLowerCase();

/** Whether something that exists at `path` also answers with the case of its name changed. */
export function ignoresCase(path: BytePath): boolean {
  const name = nameOf(path);
  const upper = name.replace(/[a-z]/g, letter => letter.toUpperCase());
  const other = upper === name ? name.replace(/[A-Z]/g, letter => letter.toLowerCase()) : upper;
  if (other === name || !statOf(`${parentOf(path)}/${other}`)) return false;
  const names = tryListNames(parentOf(path));
  return names.includes(name) ? !names.includes(other) : statOf(path) !== undefined;
}

/** Finds how the disk spells paths. It lists each folder once: make a new one to see changes. */
export class Spellings {
  private readonly folders = new Map<BytePath, { exact: Set<string>; folded: Map<string, string> }>();
  private readonly paths = new Map<BytePath, BytePath>([['', '']]);

  of(path: BytePath): BytePath {
    let spelt = this.paths.get(path);
    if (spelt === undefined) {
      const folder = this.of(parentOf(path));
      this.paths.set(path, (spelt = `${folder}/${this.nameIn(folder, nameOf(path))}`));
    }
    return spelt;
  }

  private nameIn(folder: BytePath, name: string): string {
    const path = `${folder}/${name}`;
    if (!this.folders.has(folder)) {
      if (!NON_ASCII.test(name) && !ignoresCase(path)) return name;
      const names = tryListNames(folder);
      this.folders.set(folder, { exact: new Set(names), folded: new Map(names.map(each => [fold(each), each])) });
    }
    const { exact, folded } = this.folders.get(folder)!;
    return exact.has(name) || !statOf(path) ? name : (folded.get(fold(name)) ?? name);
  }
}
