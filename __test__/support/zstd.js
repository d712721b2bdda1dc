// Node 20 has no zstd, but a frame of raw or run-length blocks needs no compressor (RFC 8878).

const BLOCK_BYTES = 128 * 1024;
const RAW = 0;
const RUN = 1;
// The magic number, no declared size, and a window of one block.
const FRAME_HEADER = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38]);

function block(type, size, body, last = false) {
  const header = Buffer.alloc(3);
  header.writeUIntLE((size << 3) | (type << 1) | Number(last), 0, 3);
  return Buffer.concat([header, body]);
}

function* blocksOf(part) {
  const bytes = typeof part === "string" ? Buffer.from(part) : null;
  const length = bytes?.length ?? part.times;
  for (let at = 0; at < length; at += BLOCK_BYTES) {
    const size = Math.min(BLOCK_BYTES, length - at);
    yield bytes ? block(RAW, size, bytes.subarray(at, at + size)) : block(RUN, size, Buffer.from(part.repeat));
  }
}

/** One frame that expands to the parts in order: strings, or `{ repeat: "x", times }`. */
export function zstdFrame(...parts) {
  const blocks = parts.flatMap((part) => [...blocksOf(part)]);
  return Buffer.concat([FRAME_HEADER, ...blocks, block(RAW, 0, Buffer.alloc(0), true)]);
}
