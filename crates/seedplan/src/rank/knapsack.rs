//! The most value within a budget.
//!
//! Taking items by value for cost is right but for those near the point where the budget ends. Those are chosen by
//! dynamic programming, which matters where one long test takes a large part of the budget.

/// How many items around that point are reconsidered: one bit each.
const CORE: usize = 64;
/// Choices whose costs differ by less than the budget over this count as one.
const RESOLUTION: f64 = 8192.0;

/// Which of the items, given as (value, cost) with the best value for cost first, to take.
pub(super) fn choose(items: &[(f64, f64)], budget: f64) -> Vec<bool> {
    let usable: Vec<usize> = (0..items.len()).filter(|&at| items[at].1 <= budget).collect();
    let mut spent = 0.0;
    let fitting = usable.iter().take_while(|&&at| {
        spent += items[at].1;
        spent <= budget
    });
    let start = fitting.count().saturating_sub(CORE / 2).min(usable.len().saturating_sub(CORE));
    let (sure, core) = (&usable[..start], &usable[start..usable.len().min(start + CORE)]);
    let left = budget - sure.iter().map(|&at| items[at].1).sum::<f64>();

    // Choices as (cost, value, items): the dearer, the more valuable.
    let mut choices = vec![(0.0, 0.0, 0_u64)];
    for (bit, &at) in core.iter().enumerate() {
        let with =
            choices.iter().map(|&(cost, value, taken)| (cost + items[at].1, value + items[at].0, taken | 1 << bit));
        let mut all: Vec<_> = choices.iter().copied().chain(with.take_while(|&(cost, ..)| cost <= left)).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        choices.clear();
        let step = |cost: f64| (cost / left * RESOLUTION) as usize;
        for choice in all {
            match choices.last_mut() {
                Some(last) if choice.1 <= last.1 => {}
                Some(last) if step(choice.0) == step(last.0) => *last = choice,
                _ => choices.push(choice),
            }
        }
    }
    let best = choices.last().map_or(0, |&(.., taken)| taken);
    let mut taken = vec![false; items.len()];
    sure.iter().for_each(|&at| taken[at] = true);
    core.iter().enumerate().for_each(|(bit, &at)| taken[at] = best >> bit & 1 == 1);
    let mut left = left - choices.last().map_or(0.0, |&(cost, ..)| cost);
    for (taken, &(_, cost)) in taken.iter_mut().zip(items).filter(|(taken, _)| !**taken) {
        *taken = cost <= left;
        left -= if *taken { cost } else { 0.0 };
    }
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut item = |_| (random.f64(), f64::from(random.u8(0..30)));
            let mut items: Vec<_> = (0..10).map(&mut item).collect();
            items.sort_by(|a, b| (b.0 / b.1).total_cmp(&(a.0 / a.1)));
            let budget = f64::from(random.u8(0..120));
            let sums = |is_taken: &dyn Fn(usize) -> bool| {
                (0..10)
                    .filter(|&at| is_taken(at))
                    .fold((0.0, 0.0), |sum, at| (sum.0 + items[at].0, sum.1 + items[at].1))
            };
            let all = (0..1 << 10).map(|set: u32| sums(&|at| set >> at & 1 == 1));
            let best = all.filter(|&(_, cost)| cost <= budget).map(|(value, _)| value).fold(0.0, f64::max);
            let taken = choose(&items, budget);
            let (value, cost) = sums(&|at| taken[at]);
            assert!(cost <= budget && (value - best).abs() < 1e-9, "{items:?} {budget}");
        }
    }
}
