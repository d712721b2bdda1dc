//! How much text a host passes to a model uncut, and how it measures text.

/// Codex's `exec` scripts cut the middle out of more than about 40,000 bytes.
const BYTES_IN_ANY_HARNESS: usize = 36_000;

#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub cap: usize,
    /// From 2026.8 the host counts Chinese, Japanese and Korean by the tokens that they take.
    weighs_cjk: bool,
    limits_bytes: bool,
}

impl Room {
    /// OpenClaw's cap for a model whose window is under 100,000 tokens, or is not known.
    pub const LEAST_CAP: usize = 16_000;

    pub fn in_openclaw(cap: usize, weighs_cjk: bool) -> Self {
        Self { cap, weighs_cjk, limits_bytes: false }
    }

    pub fn in_any_harness(at_most: usize) -> Self {
        Self { cap: at_most.min(Self::LEAST_CAP), weighs_cjk: true, limits_bytes: true }
    }

    pub fn measure(self, text: &str) -> usize {
        text.chars().map(|letter| self.cost(letter)).sum()
    }

    /// The greatest share that a character takes of any of the limits, in units of `cap`.
    pub fn cost(self, letter: char) -> usize {
        if letter.is_ascii() {
            return 1;
        }
        let weight = if self.weighs_cjk { cjk_weight(letter) } else { 0 };
        let bytes = if self.limits_bytes { (letter.len_utf8() * self.cap).div_ceil(BYTES_IN_ANY_HARNESS) } else { 0 };
        letter.len_utf16().max(weight).max(bytes)
    }
}

/// The host's weights, rounded up to whole blocks of Unicode.
fn cjk_weight(letter: char) -> usize {
    match u32::from(letter) {
        0xB7 | 0x3000..=0x319F | 0x4E00..=0x9FA5 | 0xAC00..=0xD7AF | 0xFF01..=0xFF60 => 4,
        0x2C7..=0x2EB | 0x305 | 0x323 | 0xFE10..=0xFE4F | 0xFF61..=0xFFEF => 8,
        0x1100..=0x11FF | 0x2E80..=0xA4FF | 0xA700..=0xA71F | 0xA960..=0xA97F | 0xD7B0..=0xFAFF => 12,
        0x1_6FE0..=0x1_B2FF | 0x1_D360..=0x1_D37F | 0x1_F200..=0x1_F2FF | 0x2_0000..=0x3_FFFF => 16,
        _ => 0,
    }
}
