//! Exact arithmetic on scores and weights, for the questions that floating point cannot settle.
//!
//! A number stands for the decimal that it is printed as, so `0.1 + 0.2` ties with `0.3`.

use std::cmp::Ordering;

use num_bigint::BigInt;

/// Tests that must each outscore every one of some others, as their scores.
pub(crate) struct Demand<'a> {
    pub winners: Vec<&'a [f64]>,
    pub losers: Vec<&'a [f64]>,
}

/// The sum of weights times scores, in floating point.
#[inline]
pub(crate) fn dot(weights: &[f64], scores: &[f64]) -> f64 {
    weights.iter().zip(scores).map(|(weight, score)| weight * score).sum()
}

/// The sign of the sum of `factor * (a - b)`, or `None` where rounding could have changed it.
pub(crate) fn sure_sign(terms: impl Iterator<Item = (f64, f64, f64)>) -> Option<Ordering> {
    let (mut sum, mut size, mut count) = (0.0, 0.0, 0.0);
    for (factor, a, b) in terms.filter(|&(factor, a, b)| factor != 0.0 && a != b) {
        sum += factor * (a - b);
        // The least normal number stands in for whatever underflows.
        size += (factor.abs() + f64::MIN_POSITIVE) * (a.abs() + b.abs() + f64::MIN_POSITIVE) + f64::MIN_POSITIVE;
        count += 1.0;
    }
    // Each number is within half an epsilon of its decimal, and each operation adds as much again.
    let error = (count + 4.0) * f64::EPSILON * size;
    (count == 0.0 || f64::abs(sum) > error).then(|| sum.total_cmp(&0.0))
}

/// How the test with scores `a` compares with the one with scores `b`.
pub(crate) fn compare(weights: &[f64], a: &[f64], b: &[f64]) -> Ordering {
    sure_sign((0..weights.len()).map(|k| (weights[k], a[k], b[k]))).unwrap_or_else(|| {
        let (weights, scale) = (whole(weights, decimals(weights)), decimals(a.iter().chain(b)));
        whole_dot(&weights, &whole(a, scale)).cmp(&whole_dot(&weights, &whole(b, scale)))
    })
}

/// Weights from 0 to 1 that meet every demand, as nearly as floating point holds them, or `None` where there are none.
///
/// This is the dual simplex method of `elect::basis` in whole numbers (Bareiss's pivots), with the lexicographic
/// rule, under which it cannot cycle.
pub(crate) fn separate(demands: &[Demand], width: usize) -> Option<Vec<f64>> {
    let scale =
        decimals(demands.iter().flat_map(|demand| demand.winners.iter().chain(&demand.losers)).copied().flatten());
    let rows = |rows: &[&[f64]]| rows.iter().map(|row| whole(row, scale)).collect::<Vec<_>>();
    let demands: Vec<_> = demands.iter().map(|demand| (rows(&demand.winners), rows(&demand.losers))).collect();
    let unit = |k| (0..width).map(|other| BigInt::from(u8::from(other == k))).collect::<Vec<_>>();
    // The edges and the weights are numerators over `divisor`.
    let (mut edges, mut weights, mut divisor): (Vec<_>, _, _) = ((0..width).map(unit).collect(), unit(width), 1.into());
    loop {
        let floors = (0..width).map(|k| (weights[k].clone(), unit(k)));
        let leads = demands.iter().filter_map(|(winners, losers)| {
            let winner = winners.iter().min_by_key(|row| whole_dot(&weights, row))?;
            let loser = losers.iter().max_by_key(|row| whole_dot(&weights, row))?;
            let row: Vec<_> = winner.iter().zip(loser).map(|(a, b)| a - b).collect();
            Some((whole_dot(&weights, &row) - &divisor, row))
        });
        let Some((slack, row)) = floors.chain(leads).filter(|(slack, _)| *slack < BigInt::ZERO).min() else {
            return Some(fractions(&weights));
        };
        let rates: Vec<_> = edges.iter().map(|edge| whole_dot(edge, &row)).collect();
        let keys = |edge: usize, rate: usize| {
            let (edge, rate) = (&edges[edge], &rates[rate]);
            [edge.iter().sum::<BigInt>() * rate].into_iter().chain(edge.iter().map(move |entry| entry * rate))
        };
        let leaving = (0..width).filter(|&r| rates[r] > BigInt::ZERO).min_by(|&r, &s| keys(r, s).cmp(keys(s, r)))?;
        let (pivot, along) = (&rates[leaving], edges[leaving].clone());
        let others = edges.iter_mut().zip(&rates).enumerate().filter(|&(r, _)| r != leaving).map(|(_, other)| other);
        for (vector, rate) in others.chain([(&mut weights, &slack)]) {
            vector.iter_mut().zip(&along).for_each(|(entry, step)| *entry = (&*entry * pivot - rate * step) / &divisor);
        }
        divisor = pivot.clone();
    }
}

/// Each number over the largest.
fn fractions(numbers: &[BigInt]) -> Vec<f64> {
    let largest = numbers.iter().max().cloned().unwrap_or_default().max(1.into());
    let shift = BigInt::from(10).pow(300);
    numbers.iter().map(|number| format!("{}e-300", number * &shift / &largest).parse().unwrap_or(0.0)).collect()
}

fn whole_dot(a: &[BigInt], b: &[BigInt]) -> BigInt {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A finite number as digits and the places of them that follow the point.
fn digits_and_places(number: f64) -> (i64, i32) {
    let text = format!("{number:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    (digits.replace('.', "").parse().unwrap_or(0), places - exponent.parse().unwrap_or(0))
}

/// The decimal places that hold all of `numbers`.
fn decimals<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> i32 {
    numbers.into_iter().map(|&number| digits_and_places(number).1).max().unwrap_or(0)
}

/// Numbers times ten to the power of `scale`, which must make them whole.
fn whole(numbers: &[f64], scale: i32) -> Vec<BigInt> {
    let each = numbers.iter().map(|&number| digits_and_places(number));
    each.map(|(digits, places)| digits * BigInt::from(10).pow((scale - places) as u32)).collect()
}
