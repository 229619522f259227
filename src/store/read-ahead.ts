import { CodecRing, copyInto, RING_SLOTS, type Ticket } from './codec-ring.js';
import { CODEC } from './codec.js';
import type { Block } from './object-index.js';

/** Has a second thread unpack blocks a little before they are needed, in the order given. */
export class ReadAhead {
  private readonly ring = CodecRing.open();
  private readonly tickets = new Map<Block, Ticket>();
  private blocks: Block[] = [];
  private next = 0;

  constructor(private readonly read: (block: Block) => Buffer | undefined) {}

  expect(blocks: Block[]): void {
    for (const block of this.tickets.keys()) this.take(block);
    [this.blocks, this.next] = [blocks, 0];
    this.topUp();
  }

  /** Undefined for a block that was not expected yet, is not compressed, or is damaged. */
  unpacked(block: Block): Buffer | undefined {
    if (!this.tickets.has(block)) return undefined;
    for (const earlier of this.tickets.keys()) {
      if (earlier === block) break;
      this.take(earlier);
    }
    const bytes = this.take(block);
    this.topUp();
    return bytes;
  }

  close(): void {
    this.ring.close();
  }

  private take(block: Block): Buffer | undefined {
    const ticket = this.tickets.get(block)!;
    this.tickets.delete(block);
    return this.ring.redeem(ticket, output => output && copyInto(Buffer.allocUnsafe(output.length), output));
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
