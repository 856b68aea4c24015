//! Counts each test's hits. Points that exactly the same runs declare and hit form one class.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::base::sparse::Rows;
use crate::base::{Id, PointId, PointSet};
use crate::estimate::evidence::{Evidence, Samples};

/// How often one test hit a class.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Count {
    pub test: u32,
    /// At least 1.
    pub hits: u32,
    /// The test's runs that declare the class, so at least `hits`.
    pub runs: u32,
}

impl Count {
    pub fn rate(self) -> f64 {
        f64::from(self.hits) / f64::from(self.runs)
    }
}

/// The classes of the selected points that were hit.
pub(super) struct Classes<'a> {
    pub evidence: &'a Evidence<'a>,
    /// By point.
    pub class_of: Vec<Option<u32>>,
    /// By class, with tests ascending.
    pub counts: Rows<Count>,
    /// By class: its hits over all tests.
    pub hits: Vec<u32>,
    /// By class: its number of points.
    pub sizes: Vec<f64>,
    /// By class: its first point.
    members: Vec<PointId>,
}

impl<'a> Classes<'a> {
    pub fn gather(evidence: &'a Evidence<'a>) -> Self {
        let mut builds: Vec<_> =
            evidence.tests.iter().flat_map(|test| &test.runs).filter_map(|run| run.build).collect();
        builds.sort_unstable();
        builds.dedup();
        let builds = builds.into_iter().map(|build| evidence.history.declared_by(build)).collect();
        let declared_by = fingerprints([builds].into_iter(), evidence.points());
        let hit_by = fingerprints(
            evidence.tests.iter().map(|test| test.runs.iter().map(|run| &run.hits).collect()),
            evidence.points(),
        );

        let (mut known, mut members, mut sizes) = (HashMap::default(), Vec::new(), Vec::new());
        let mut class_of = vec![None; evidence.points()];
        for point in evidence.selection.points().ones().filter(|&point| hit_by[point] != 0) {
            let class = *known.entry((hit_by[point], declared_by[point])).or_insert_with(|| {
                members.push(PointId::at(point));
                sizes.push(0.0);
                members.len() as u32 - 1
            });
            class_of[point] = Some(class);
            sizes[class.index()] += 1.0;
        }

        let counts_of = |scratch: &mut Vec<u32>, (test, samples): (usize, &Samples)| -> Vec<(usize, Count)> {
            let count = |(point, hits): (PointId, u32)| {
                let class = class_of[point.index()].filter(|class| members[class.index()] == point)?;
                let runs = hits.max(evidence.trials(samples, point) as u32);
                Some((class.index(), Count { test: test as u32, hits, runs }))
            };
            evidence.hit_counts(samples, scratch).into_iter().filter_map(count).collect()
        };
        let by_test: Vec<_> =
            evidence.tests.par_iter().enumerate().map_init(|| vec![0; evidence.points()], counts_of).collect();
        let counts = Rows::grouped(members.len(), by_test.iter().flatten().copied());
        let hits = counts.iter().map(|counts| counts.iter().map(|count| count.hits).sum()).collect();
        Self { evidence, class_of, counts, hits, sizes, members }
    }

    /// The number of tests.
    pub fn tests(&self) -> usize {
        self.evidence.tests.len()
    }

    /// How many runs of a test declare a class.
    pub fn runs(&self, test: u32, class: u32) -> u32 {
        self.evidence.trials(&self.evidence.tests[test.index()], self.members[class.index()]) as u32
    }

    /// How many points come and go together: the variance between a test's runs in the rare points that they hit,
    /// over what independent points would give. It is 1 where no test has two runs.
    pub fn burst_size(&self) -> f64 {
        let rarity = |class: usize| 1.0 / f64::from(self.hits[class]);
        let by_point: Vec<f64> =
            self.class_of.iter().map(|class| class.map_or(0.0, |class| rarity(class.index()))).collect();
        let variance = |test: &Samples| {
            let beyond_first = |hits: &PointSet| {
                let mut sum = 0.0;
                hits.changes_from(&test.runs[0].hits, |point, gained| {
                    sum += by_point[point.index()] * (2.0 * f64::from(gained) - 1.0)
                });
                sum
            };
            let sums: Vec<f64> = test.runs.iter().map(|run| beyond_first(&run.hits)).collect();
            let mean = sums.iter().sum::<f64>() / sums.len() as f64;
            sums.iter().map(|sum| (sum - mean).powi(2) / sums.len() as f64).sum::<f64>()
        };
        let observed: f64 = self.evidence.tests.par_iter().map(variance).collect::<Vec<_>>().iter().sum();
        let of_class = |(class, counts): (usize, &[Count])| {
            self.sizes[class]
                * rarity(class).powi(2)
                * counts.iter().map(|count| count.rate() * (1.0 - count.rate())).sum::<f64>()
        };
        let independent: f64 = self.counts.iter().enumerate().map(of_class).sum();
        if independent > 0.0 { (observed / independent).max(1.0) } else { 1.0 }
    }
}

/// By point: a 64-bit hash of which sets hold it, and 0 for none. Sets come in groups that are much alike.
fn fingerprints<'a>(groups: impl Iterator<Item = Vec<&'a PointSet>>, points: usize) -> Vec<u64> {
    let (mut random, mut hashes) = (fastrand::Rng::with_seed(0), vec![0; points]);
    for sets in groups.filter(|sets| !sets.is_empty()) {
        // The first set's points get every mark, and each set then corrects the points in which it differs.
        let mut all_marks = 0;
        for set in &sets {
            let mark = random.u64(..);
            set.changes_from(sets[0], |point, _| hashes[point.index()] ^= mark);
            all_marks ^= mark;
        }
        sets[0].iter().for_each(|point| hashes[point.index()] ^= all_marks);
    }
    hashes
}
