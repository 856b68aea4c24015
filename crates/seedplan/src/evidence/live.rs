//! Which points the design has now. A plan and a regression under way both ask here.
//!
//! A point is live while the newest run of some test declares it. A test that seldom runs must not keep an old
//! design alive, though. So a build is *superseded* once a test that had it runs on another build in a later cycle.
//! Its other tests may be on another testbench, so a point that they hit stays until a test that hit it has run again.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use crate::base::{BuildId, CycleId, Id, PointId, PointSet, TestId};
use crate::history::{History, Run};

/// A build whose points count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CurrentBuild {
    /// The build.
    pub build: BuildId,
    /// The tests whose newest run is of it.
    pub tests: Vec<TestId>,
}

/// Follows the builds of each test's runs, from the oldest run on. `None` stands for coverage that lists only its
/// hits. That says nothing of what the design has, so it counts as a build of all points.
pub(crate) struct LivePoints {
    /// `None` first, and then by [`BuildId`].
    builds: Vec<Build>,
    tests: Vec<Test>,
    runs_seen: u64,
}

#[derive(Default)]
struct Build {
    declared: Option<Arc<PointSet>>,
    /// That of its newest run.
    cycle: Option<CycleId>,
    is_superseded: bool,
}

#[derive(Clone, Default)]
struct Test {
    /// When it last ran, as a count of all runs, and in which cycle.
    last_seen: u64,
    cycle: Option<CycleId>,
    /// The builds that it has had in that cycle.
    builds_in_cycle: Vec<Option<BuildId>>,
    /// That of its newest run. The runs that one regression launches are all of one design, so they all count as that.
    newest_builds: Vec<Option<BuildId>>,
}

/// A run whose coverage counts.
pub(crate) struct Sighting {
    pub test: TestId,
    pub cycle: Option<CycleId>,
    pub build: Option<BuildId>,
    /// Whether a regression launched it.
    pub was_launched: bool,
}

/// The live points, and the builds that they come from.
pub(crate) struct Design {
    pub points: FixedBitSet,
    /// Newest first. Empty where a run that lists only its hits makes all points live.
    pub builds: Vec<CurrentBuild>,
}

fn slot(build: Option<BuildId>) -> usize {
    build.map_or(0, |build| 1 + build.index())
}

impl LivePoints {
    /// Goes through the runs of a history whose coverage `counts`.
    pub fn new(history: &History, counts: impl Fn(&Run) -> bool) -> Self {
        let declared = [None].into_iter().chain(history.builds().map(|build| Some(history.shared_build(build))));
        let builds = declared.map(|declared| Build { declared, ..Build::default() }).collect();
        let mut live = Self { builds, tests: vec![Test::default(); history.tests().len()], runs_seen: 0 };
        for test in history.tests().ids().take(history.probabilities().map_or(0, <[_]>::len)) {
            live.observe(Sighting { test, cycle: None, build: None, was_launched: false });
        }
        let mut runs: Vec<_> = history.runs().iter().filter(|run| run.coverage.is_some() && counts(run)).collect();
        runs.sort_by_key(|run| run.recency);
        for run in runs {
            let build = run.coverage.as_ref().and_then(|coverage| coverage.build);
            live.observe(Sighting { test: run.test, cycle: run.cycle, build, was_launched: run.uid.is_some() });
        }
        live
    }

    /// The build that declares these points, which is added if it is new.
    pub fn build_of(&mut self, declared: PointSet) -> BuildId {
        let known = self.builds.iter().rposition(|build| build.declared.as_deref() == Some(&declared));
        if known.is_none() {
            self.builds.push(Build { declared: Some(Arc::new(declared)), ..Build::default() });
        }
        BuildId::at(known.unwrap_or(self.builds.len() - 1) - 1)
    }

    /// Takes in the next run. Returns whether any point may have stopped being live.
    pub fn observe(&mut self, Sighting { test, cycle, build, was_launched }: Sighting) -> bool {
        let test = &mut self.tests[test.index()];
        let mut may_retire = self.runs_seen == 0;
        if test.cycle != cycle {
            for earlier in test.builds_in_cycle.drain(..).filter(|&earlier| build.is_some() && earlier != build) {
                let earlier = &mut self.builds[slot(earlier)];
                earlier.is_superseded |= earlier.cycle != cycle;
                may_retire = true;
            }
        }
        if test.cycle != cycle || !was_launched {
            may_retire |= test.newest_builds.drain(..).any(|newest| newest != build);
        }
        for builds in [&mut test.builds_in_cycle, &mut test.newest_builds] {
            if builds.last() != Some(&build) {
                builds.push(build);
            }
        }
        self.runs_seen += 1;
        (test.last_seen, test.cycle) = (self.runs_seen, cycle);
        let build = &mut self.builds[slot(build)];
        (build.cycle, build.is_superseded) = (cycle, false);
        may_retire
    }

    /// Forgets every test whose newest run is not of the newest build.
    pub fn keep_newest_build(&mut self) {
        let newest_test = self.tests.iter().max_by_key(|test| test.last_seen);
        let newest = newest_test.and_then(|test| test.newest_builds.last().copied());
        self.tests.iter_mut().for_each(|test| test.newest_builds.retain(|&build| Some(build) == newest));
    }

    /// Marks the points that a build declares.
    pub fn add_declared(&self, build: Option<BuildId>, points: &mut FixedBitSet) {
        match &self.builds[slot(build)].declared {
            Some(declared) => declared.add_to(points),
            None => points.insert_range(..),
        }
    }

    /// Which of so many points are live. `add_hits` marks those that a test has ever hit.
    pub fn design(&self, points: usize, add_hits: impl Fn(TestId, &mut FixedBitSet)) -> Design {
        let mut newest_first: Vec<_> = (0..self.tests.len()).filter(|&test| self.tests[test].last_seen > 0).collect();
        newest_first.sort_unstable_by_key(|&test| std::cmp::Reverse(self.tests[test].last_seen));
        let (mut held, mut tests_of) = (Vec::new(), vec![Vec::new(); self.builds.len()]);
        for &test in &newest_first {
            for &build in self.tests[test].newest_builds.iter().rev() {
                held.extend(tests_of[slot(build)].is_empty().then_some(build));
                tests_of[slot(build)].push(TestId::at(test));
            }
        }

        let (mut live, mut doubtful) = (FixedBitSet::with_capacity(points), FixedBitSet::with_capacity(points));
        let mut counts: Vec<_> = self.builds.iter().map(|build| !build.is_superseded).collect();
        held.iter()
            .for_each(|&build| self.add_declared(build, if counts[slot(build)] { &mut live } else { &mut doubtful }));
        if held.is_empty() {
            live.insert_range(..);
        }
        doubtful.difference_with(&live);
        // Of the tests that have hit a doubtful point, the one that ran last decides.
        let mut hits = FixedBitSet::with_capacity(points);
        for &test in &newest_first {
            if doubtful.is_clear() {
                break;
            }
            hits.clear();
            add_hits(TestId::at(test), &mut hits);
            hits.intersect_with(&doubtful);
            doubtful.difference_with(&hits);
            for &build in &self.tests[test].newest_builds {
                let declared = self.builds[slot(build)].declared.as_deref();
                for point in hits.ones().filter(|&point| declared.is_none_or(|set| set.contains(PointId::at(point)))) {
                    live.insert(point);
                    counts[slot(build)] = true;
                }
            }
        }

        let current = |build: Option<BuildId>| {
            let mut tests = std::mem::take(&mut tests_of[slot(build)]);
            tests.sort_unstable();
            tests.dedup();
            Some(CurrentBuild { build: build?, tests })
        };
        let builds = held.into_iter().filter(|&build| counts[slot(build)]).map(current).collect::<Option<_>>();
        Design { points: live, builds: builds.unwrap_or_default() }
    }
}
