//! Seeds for new runs.

use foldhash::HashSet;

use crate::base::kernel::mix;

/// The largest seed. Simulators take a seed as a signed 32-bit number, and some read 0 as "pick one".
pub const MAX_SEED: u32 = i32::MAX as u32;

/// Every seed from 1 to [`MAX_SEED`] that has not been used, once each, in an order that one number fixes.
///
/// The order is a keyed permutation of a counter, so it needs no memory of what it gave, and no library's generator
/// can change it between versions.
#[derive(Clone, Debug)]
pub struct FreshSeeds {
    keys: [u32; 4],
    counter: std::ops::RangeInclusive<u32>,
    used: HashSet<u32>,
}

impl FreshSeeds {
    /// The seeds that follow from `seed`, without those that are `used`, as a history spells them.
    pub fn new<'a>(seed: u64, used: impl IntoIterator<Item = &'a str>) -> Self {
        let keys = [1, 2, 3, 4].map(|round| split_mix(seed, round) as u32);
        Self { keys, counter: 0..=MAX_SEED, used: used.into_iter().filter_map(low_bits).collect() }
    }
}

impl Iterator for FreshSeeds {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        // Each step maps the 31-bit numbers onto themselves, one to one.
        let round = |value: u32, key: &u32| {
            let value = (value ^ key).wrapping_mul(0x2c1b_3c6d) & MAX_SEED;
            value ^ (value >> 15)
        };
        let mut seeds = self.counter.by_ref().map(|count| self.keys.iter().fold(count, round));
        seeds.find(|seed| *seed != 0 && !self.used.contains(seed))
    }
}

/// An output of Steele, Lea and Flood's SplitMix64.
fn split_mix(seed: u64, index: u64) -> u64 {
    mix(seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

/// The low 32 bits of a seed of any length, which is all that dvsim gives the simulator of its 256.
fn low_bits(seed: &str) -> Option<u32> {
    let (sign, seed) = seed.strip_prefix('-').map_or((1, seed), |rest| (u32::MAX, rest));
    let (radix, digits) = seed.strip_prefix("0x").or(seed.strip_prefix("0X")).map_or((10, seed), |rest| (16, rest));
    let append = |low: u32, digit: char| Some(low.wrapping_mul(radix).wrapping_add(digit.to_digit(radix)?));
    digits.chars().try_fold(0, append).map(|low| low.wrapping_mul(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_million_seeds_are_distinct_in_range_and_evenly_spread() {
        let seeds: HashSet<u32> = FreshSeeds::new(0, []).take(1_000_000).collect();
        assert_eq!(seeds.len(), 1_000_000);
        assert!(seeds.iter().all(|seed| (1..=MAX_SEED).contains(seed)));
        for bit in 0..31 {
            let ones = seeds.iter().filter(|seed| *seed >> bit & 1 == 1).count();
            assert!(ones.abs_diff(500_000) < 2_500, "bit {bit} is set in {ones}");
        }
    }

    #[test]
    fn one_number_fixes_the_seeds_and_its_neighbour_gives_others() {
        let first = |seed| FreshSeeds::new(seed, []).take(1000).collect::<Vec<_>>();
        assert_eq!(first(7), first(7));
        assert!(first(8).iter().all(|seed| !first(7).contains(seed)));
    }

    #[test]
    fn used_seeds_are_left_out_however_they_are_spelled() {
        let all: Vec<u32> = FreshSeeds::new(1, []).take(6).collect();
        let wide = |seed: u32| (5 << 100) + u128::from(seed);
        let used = [
            format!("00{}", all[0]),
            format!("{:#x}", all[1]),
            wide(all[2]).to_string(),
            (i64::from(all[3]) - (1 << 32)).to_string(),
            "nightly".into(),
        ];
        assert_eq!(FreshSeeds::new(1, used.iter().map(String::as_str)).take(2).collect::<Vec<_>>(), all[4..]);
    }
}
