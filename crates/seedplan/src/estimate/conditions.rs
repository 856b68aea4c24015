//! Conditions of unknown rarity: what a bug, or a point never hit, waits for at a site that tests do reach.
//!
//! A plan *exposes* a site e times. Each exposure meets the site's condition with a hazard θ that nobody knows, and that
//! is taken to be exponentially distributed with mean 1. The condition is then missed with chance
//! ∫ exp(−θe) exp(−θ) dθ = 1 / (1 + e), which is Laplace's rule of succession. That falls far more slowly than the
//! chance of missing the site itself, so a site stays worth hitting again and again.
//!
//! The integral is a sum of exponentials, so a few values of θ become ordinary columns, and every solver takes them.

use crate::base::kernel::total;

/// Each value of θ is this factor below the one before. The sum's slope is then within 4% of the integral's.
const LEVEL_STEP: f64 = 4.0;
/// Equal seeds meet the easiest condition four times in a round of one seed each, and the hardest once in 1,024 rounds.
const LEVELS: std::ops::RangeInclusive<i32> = -1..=5;
/// Levels with less than this share of a site's weight are left out.
const NEGLIGIBLE: f64 = 1e-12;

/// A place where conditions may lie.
pub(super) struct Site {
    /// How many lie there.
    pub weight: f64,
    /// The tests that reach it, each with the exposure that one of its runs gives.
    pub exposures: Vec<(u32, f64)>,
}

/// The conditions of one rarity at one site.
pub(super) struct Level {
    pub weight: f64,
    /// Tests, each with the chance that one of its runs meets such a condition.
    pub rates: Vec<(u32, f64)>,
}

impl Site {
    /// The exposure from one run of every test.
    pub fn round_exposure(&self) -> f64 {
        self.exposures.iter().map(|(_, exposure)| exposure).sum()
    }

    pub fn levels(&self) -> impl Iterator<Item = Level> {
        let round_exposure = self.round_exposure();
        LEVELS.filter_map(move |level| {
            let hazard = LEVEL_STEP.powi(-level) / round_exposure;
            let share = hazard * (-hazard).exp() * LEVEL_STEP.ln();
            let rates = self.exposures.iter().map(|&(test, exposure)| (test, -(-hazard * exposure).exp_m1()));
            (share > NEGLIGIBLE).then(|| Level { weight: self.weight * share, rates: rates.collect() })
        })
    }
}

/// Picks about `most` sites to stand for all, by systematic sampling in proportion to their `importances`.
/// Returns each with the number of sites that it stands for.
pub(super) fn sample(importances: &[f64], most: usize) -> Vec<(usize, f64)> {
    let count = importances.iter().filter(|&&importance| importance > 0.0).count();
    let step = if count <= most { f64::MIN_POSITIVE } else { total(importances) / most as f64 };
    let mut due = 0.5;
    let pick = |(site, importance): (usize, &f64)| {
        let chance = (importance / step).min(1.0);
        due += chance;
        (due >= 1.0).then(|| {
            due -= 1.0;
            (site, 1.0 / chance)
        })
    };
    importances.iter().enumerate().filter_map(pick).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_levels_add_up_to_the_rule_of_succession() {
        let site = Site { weight: 1.0, exposures: vec![(0, 0.5), (1, 2.0)] };
        let missed =
            |runs: i32| site.levels().map(|level| level.weight * (1.0 - level.rates[1].1).powi(runs)).sum::<f64>();
        for runs in [1, 3, 10, 30, 100] {
            let wanted = 1.0 / (1.0 + 2.0 * f64::from(runs));
            assert!((missed(runs) / wanted - 1.0).abs() < 0.06, "{runs}: {} for {wanted}", missed(runs));
        }
    }

    #[test]
    fn a_sample_keeps_the_important_sites_and_the_total() {
        let importances: Vec<f64> = (0..1000).map(|site| if site == 7 { 500.0 } else { f64::from(site % 3) }).collect();
        let picked = sample(&importances, 100);
        assert!(picked.len() <= 100 && picked.contains(&(7, 1.0)));
        let stood_for: f64 = picked.iter().map(|&(site, times)| times * importances[site]).sum();
        assert!((stood_for / total(&importances) - 1.0).abs() < 0.01);
        assert_eq!(sample(&[2.0, 0.0, 1e-9], 2), [(0, 1.0), (2, 1.0)]);
    }
}
