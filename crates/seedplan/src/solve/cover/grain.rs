//! The step between possible totals, which lets a bound be rounded up and a limit down.

/// The relative difference below which two totals count as equal. Sums of a million terms err by far less.
const TOLERANCE: f64 = 1e-10;

/// A number that divides every value in a list, or 0 where there is none with up to six decimals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Grain(f64);

impl Grain {
    pub const NONE: Self = Self(0.0);

    pub fn of(values: &[f64]) -> Self {
        let divisor = |scale: f64| {
            let whole = |value: f64| {
                let (scaled, rounded) = (value * scale, (value * scale).round());
                (scaled < 1e15 && (scaled - rounded).abs() <= scaled * 1e-14).then_some(rounded as u64)
            };
            Some(values.iter().try_fold(0, |divisor, &value| Some(gcd(whole(value)?, divisor)))? as f64 / scale)
        };
        Self((0..=6).find_map(|decimals| divisor(10f64.powi(decimals))).unwrap_or(0.0))
    }

    /// Every total that beats `best` is below this.
    pub fn cutoff(self, best: f64) -> f64 {
        let margin = best * TOLERANCE;
        if best > 0.0 && self.0 > 2.0 * margin { best - self.0 + margin } else { best - margin }
    }

    /// The least possible total at or above a lower bound.
    pub fn round_up(self, bound: f64) -> f64 {
        let steps = (bound * (1.0 - TOLERANCE) / self.0).ceil();
        if steps.is_finite() { steps * self.0 } else { bound }
    }

    /// The greatest possible total within a limit, with room for rounding: 0.1 + 0.2 fits in 0.3.
    pub fn round_down(self, limit: f64) -> f64 {
        let steps = (limit * (1.0 + TOLERANCE) / self.0).floor();
        (if steps.is_finite() { limit.min(steps * self.0) } else { limit }) * (1.0 + TOLERANCE)
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_round_up_only_to_totals_that_can_occur() {
        assert_eq!(Grain::of(&[20.0, 0.0, 50.0]).round_up(61.0), 70.0);
        assert_eq!(Grain::of(&[0.25, 1.5]).round_up(1.1), 1.25);
        assert_eq!(Grain::of(&[1.0, 1.0 / 3.0]).round_up(1.1), 1.1);
        assert_eq!(Grain::of(&[1.0]).round_up(3.0 + 1e-13), 3.0);
    }

    #[test]
    fn a_limit_allows_for_rounding_errors() {
        let grain = Grain::of(&[0.1, 0.2]);
        assert!((0.1 + 0.2..0.31).contains(&grain.round_down(0.3)));
        assert!((0.1 + 0.2..0.31).contains(&grain.round_down(0.39)));
        assert_eq!(grain.round_down(f64::INFINITY), f64::INFINITY);
    }
}
