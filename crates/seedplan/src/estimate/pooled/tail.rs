//! How rare the rare points really are, and how many have not been seen: empirical Bayes on their triggers.
//!
//! A point's *scale* is the number of triggers to expect in a history like this one, and its triggers are Poisson.
//! Scales follow a gamma curve. Curves are weighed
//! by how well they explain the numbers of points triggered once, twice, and so on, and then averaged.

use super::events::MOST_TRIGGERS;

/// The curves are fitted to points with at most this many triggers.
pub(super) const FITTED: usize = 8;
/// Scales run from 2⁻⁷ to 2⁶ in steps of √2.
const SCALES: usize = 27;
/// Smaller shapes have so many very rare points that a test never runs out of them, and a plan then chases those alone.
const LEAST_SHAPE_TENTHS: i32 = 4;

type ByScale = [f64; SCALES];

fn scale(step: usize) -> f64 {
    (step as f64 / 2.0 - 7.0).exp2()
}

fn normalised(weights: ByScale) -> ByScale {
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.map(|weight| weight / total)
}

/// How many points had each number of triggers, from 1 at index 1.
pub(super) type Spectrum = [f64; FITTED + 1];

/// The family of curves.
pub(super) struct Curves {
    /// By triggers: their probability at each scale.
    poisson: Vec<ByScale>,
    /// Each curve's points by scale, for one point with 1 to `FITTED` triggers, and the log probability of each count.
    curves: Vec<(ByScale, Spectrum)>,
}

/// The fit to one spectrum.
pub(super) struct Tail {
    /// By triggers, from 0: the posterior over scales.
    posteriors: Vec<ByScale>,
    /// How many points can be hit but were not.
    pub unseen: f64,
}

impl Curves {
    pub fn new() -> Self {
        let mut poisson: Vec<ByScale> = vec![std::array::from_fn(|step| (-scale(step)).exp())];
        for triggers in 1..=MOST_TRIGGERS {
            poisson.push(std::array::from_fn(|step| poisson[triggers - 1][step] * scale(step) / triggers as f64));
        }
        let curve = |shape: f64, spread: f64| {
            let points: ByScale = std::array::from_fn(|step| (shape * scale(step).ln() - scale(step) / spread).exp());
            let spectrum: Spectrum =
                std::array::from_fn(|triggers| points.iter().zip(poisson[triggers]).map(|(a, b)| a * b).sum());
            let seen: f64 = spectrum[1..].iter().sum();
            (points.map(|points| points / seen), spectrum.map(|points| (points / seen).ln()))
        };
        let shapes = (LEAST_SHAPE_TENTHS..=20).map(|tenths| f64::from(tenths) / 10.0);
        let spreads = (-2..16).map(|halves| (f64::from(halves) / 2.0).exp2());
        let curves = shapes.flat_map(|shape| spreads.clone().map(move |spread| (shape, spread)));
        let curves = curves.map(|(shape, spread)| curve(shape, spread)).collect();
        Self { poisson, curves }
    }

    /// Fits independent observations `evidence`, then sizes the tail for `singles` points with one trigger,
    /// within the `room` of points that are declared but were never hit.
    pub fn fit(&self, evidence: &Spectrum, singles: f64, room: f64) -> Tail {
        let log_likelihood = |logs: &Spectrum| (1..=FITTED).map(|triggers| evidence[triggers] * logs[triggers]).sum();
        let scores: Vec<f64> = self.curves.iter().map(|(_, logs)| log_likelihood(logs)).collect();
        let best = scores.iter().copied().fold(f64::MIN, f64::max);
        let mut prior = [0.0; SCALES];
        for ((points, _), score) in self.curves.iter().zip(scores) {
            let weight = (score - best).exp();
            prior.iter_mut().zip(points).for_each(|(sum, points)| *sum += weight * points);
        }

        let joint = |(triggers, likelihood): (usize, &ByScale)| {
            std::array::from_fn(|step| likelihood[step] * if triggers <= FITTED { prior[step] } else { 1.0 })
        };
        let mut joints: Vec<ByScale> = self.poisson.iter().enumerate().map(joint).collect();
        // Matching the singles keeps the Good–Turing rate of discovery. Where room is short, the rarest give way.
        let factor = singles / joints[1].iter().sum::<f64>();
        let mut unseen = 0.0;
        for points in joints[0].iter_mut().rev() {
            *points = (*points * factor).min(room - unseen).max(0.0);
            unseen += *points;
        }
        Tail { posteriors: joints.into_iter().map(normalised).collect(), unseen }
    }
}

impl Tail {
    /// A quantile of the scale of a point with this many triggers.
    pub fn scale(&self, triggers: usize, quantile: f64) -> f64 {
        let mut below = 0.0;
        let reached = self.posteriors[triggers].iter().position(|share| {
            below += share;
            below > quantile
        });
        scale(reached.unwrap_or(SCALES - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 8,192 points with exponential scales of mean 1 have geometric triggers: half are unseen.
    fn geometric() -> Spectrum {
        std::array::from_fn(|triggers| 4096.0 / (triggers as f64).exp2())
    }

    fn mean_scale(tail: &Tail, triggers: usize) -> f64 {
        (0..1000).map(|draw| tail.scale(triggers, (f64::from(draw) + 0.5) / 1000.0)).sum::<f64>() / 1000.0
    }

    #[test]
    fn a_known_curve_is_recovered() {
        let tail = Curves::new().fit(&geometric(), 2048.0, f64::INFINITY);
        assert!((tail.unseen / 4096.0 - 1.0).abs() < 0.1, "{}", tail.unseen);
        for triggers in 0..4 {
            let mean = mean_scale(&tail, triggers);
            assert!((mean / ((triggers + 1) as f64 / 2.0) - 1.0).abs() < 0.1, "{triggers}: {mean}");
        }
    }

    #[test]
    fn the_rarest_points_give_way_to_the_cap() {
        let curves = Curves::new();
        let (free, capped) = (curves.fit(&geometric(), 2048.0, f64::INFINITY), curves.fit(&geometric(), 2048.0, 500.0));
        assert!((capped.unseen - 500.0).abs() < 1e-9);
        assert!(mean_scale(&capped, 0) > 2.0 * mean_scale(&free, 0));
    }

    #[test]
    fn without_singles_nothing_is_unseen() {
        assert_eq!(Curves::new().fit(&[0.0; FITTED + 1], 0.0, f64::INFINITY).unseen, 0.0);
    }
}
