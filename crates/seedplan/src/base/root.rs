//! Finds where a falling function crosses zero.

/// The least `x` in `low..=high` with `f(x) <= 0`, to within a relative `tolerance`, or `high` if there is none.
///
/// False position with the Illinois step, and a bisection now and then so that flat stretches cannot stall it.
pub(crate) fn first_crossing(mut low: f64, mut high: f64, tolerance: f64, mut f: impl FnMut(f64) -> f64) -> f64 {
    let mut above = f(low);
    if above <= 0.0 {
        return low;
    }
    let (mut below, mut moved_low) = (f(high), None);
    for step in 1..=300 {
        if below > 0.0 || high - low <= tolerance * high.abs() {
            break;
        }
        // Staying clear of both ends closes the bracket once the guess is good.
        let margin = 0.4 * tolerance * high.abs();
        let secant = low + (high - low) * (above / (above - below));
        let guess = if step % 4 == 0 || !secant.is_finite() { low.midpoint(high) } else { secant };
        let x = guess.min(high - margin).max(low + margin);
        let value = f(x);
        let damping = if moved_low == Some(value > 0.0) { 0.5 } else { 1.0 };
        moved_low = Some(value > 0.0);
        if value > 0.0 {
            (low, above, below) = (x, value, below * damping);
        } else {
            (high, below, above) = (x, value, above * damping);
        }
    }
    high
}

/// The least whole number in `low..=high` that is `enough`, or `high`. Any larger one must be enough too.
pub(crate) fn least_whole(mut low: u64, mut high: u64, mut enough: impl FnMut(u64) -> bool) -> u64 {
    while low < high {
        let middle = low.midpoint(high);
        if enough(middle) { high = middle } else { low = middle + 1 }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_crossings_of_smooth_and_flat_functions() {
        let smooth = first_crossing(0.0, 1e6, 1e-12, |x| (-x).exp() - 0.01);
        let flat = first_crossing(0.0, 1e6, 1e-12, |x| (3.0 - x).clamp(0.0, 1.0));
        assert!((smooth - 100f64.ln()).abs() < 1e-10 && (flat - 3.0).abs() < 1e-10, "{smooth} {flat}");
        assert_eq!([first_crossing(1.0, 2.0, 1e-9, |_| -1.0), first_crossing(1.0, 2.0, 1e-9, |_| 1.0)], [1.0, 2.0]);
    }
}
