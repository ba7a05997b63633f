//! Finds the brackets of JSON that stand outside its strings, 64 bytes at a time.

use wide::u8x16;

const BLOCK: usize = 64;

/// Where in a string, if in any, the last byte was.
#[derive(Default)]
pub struct Brackets {
    in_string: bool,
    escaped: bool,
}

impl Brackets {
    /// Shows `stops_at` each bracket in turn. Returns how many bytes were taken, and what it gave for the last.
    pub fn scan<T>(&mut self, bytes: &[u8], mut stops_at: impl FnMut(u8) -> Option<T>) -> (usize, Option<T>) {
        let (blocks, tail) = bytes.as_chunks::<BLOCK>();
        let mut padded = [0; BLOCK];
        padded[..tail.len()].copy_from_slice(tail);
        let blocks = blocks.iter().map(|block| (block, BLOCK)).chain([(&padded, tail.len())]);
        for (index, (block, length)) in blocks.enumerate() {
            let mut found = self.outside_strings(block, length);
            while found != 0 {
                let at = found.trailing_zeros() as usize;
                if let stop @ Some(_) = stops_at(block[at % BLOCK]) {
                    *self = Self::default();
                    return (index * BLOCK + at + 1, stop);
                }
                found &= found - 1;
            }
        }
        (bytes.len(), None)
    }

    /// One bit for each bracket. The bytes from `length` on are zero.
    #[inline]
    fn outside_strings(&mut self, block: &[u8; BLOCK], length: usize) -> u64 {
        let (mut quotes, mut backslashes, mut brackets) = (0, 0, 0);
        for (index, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            let bytes = u8x16::from_array(*bytes);
            let bits = |of: u8x16, byte: u8| u64::from(of.simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * index);
            // A square bracket differs from a curly one in this bit alone.
            let curled = bytes | u8x16::splat(0x20);
            quotes |= bits(bytes, b'"');
            backslashes |= bits(bytes, b'\\');
            brackets |= bits(curled, b'{') | bits(curled, b'}');
        }
        let mut escaped = u128::from(self.escaped);
        backslashes &= !(escaped as u64);
        while backslashes != 0 {
            let at = backslashes.trailing_zeros();
            escaped |= 2 << at;
            backslashes &= !(3 << at);
        }
        // Each bit becomes the parity of the quotes up to it.
        let quoted = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes & !(escaped as u64), |bits, by| bits ^ bits << by);
        let quoted = if self.in_string { !quoted } else { quoted };
        (self.in_string, self.escaped) = (quoted >> 63 == 1, escaped >> length & 1 == 1);
        brackets & !quoted & !(escaped as u64)
    }
}
