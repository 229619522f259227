import { CodecRing, copyInto, RING_SLOTS, type Ticket } from './codec-ring.js';
import { CODEC } from './codec.js';
import type { Block, Location } from './object-index.js';

/** Has a second thread unpack blocks a little before they are needed, in the order given. */
export class ReadAhead {
  private readonly ring = CodecRing.open();
  private readonly tickets = new Map<Block, Ticket>();
  /** The first of the tickets, once it is being read. */
  private current: { block: Block; bytes: Buffer | undefined } | undefined;
  private blocks: Block[] = [];
  private next = 0;

  constructor(private readonly read: (block: Block) => Buffer | undefined) {}

  expect(blocks: Block[]): void {
    this.releaseUpTo(undefined);
    [this.blocks, this.next] = [blocks, 0];
    this.topUp();
  }

  /**
   * Only the object is copied, since most of a block is other files. Undefined where the block was not expected yet,
   * is not compressed, or is damaged.
   */
  objectAt({ block, offset, length }: Omit<Location, 'row'>): Buffer | undefined {
    if (this.current?.block !== block) {
      if (!this.tickets.has(block)) return undefined;
      this.releaseUpTo(block);
      this.topUp();
      this.current = { block, bytes: this.ring.resultOf(this.tickets.get(block)!) };
    }
    const bytes = this.current.bytes?.subarray(offset, offset + length);
    return bytes && copyInto(Buffer.allocUnsafe(bytes.length), bytes);
  }

  close(): void {
    this.releaseUpTo(undefined);
    this.ring.close();
  }

  private releaseUpTo(block: Block | undefined): void {
    this.current = undefined;
    for (const [earlier, ticket] of this.tickets) {
      if (earlier === block) return;
      this.ring.release(ticket);
      this.tickets.delete(earlier);
    }
  }

  private topUp(): void {
    // A long run of raw blocks is not read twice over.
    for (let raw = 0; this.tickets.size < RING_SLOTS && this.next < this.blocks.length && raw < RING_SLOTS;) {
      const block = this.blocks[this.next++]!;
      const stored = this.read(block);
      if (stored?.[0] === CODEC.brotli) this.tickets.set(block, this.ring.submit('decompress', stored.subarray(1)));
      else raw++;
    }
  }
}
