//! Which points the design has now. A plan and a regression under way both ask here.
//!
//! Two builds are *versions* of one design if they share half of the smaller one's points. Otherwise they are of two
//! testbenches. A point is live while some test's newest run on some testbench declares it.
//!
//! A test that was dropped or only fails must not keep an old design alive, though. So a build is *superseded* once a
//! test that had it runs on another version in a later cycle. Its other tests may need it still, so the points that
//! they hit get a grace: until a test that hit them has run again, most of the tests have moved on, or a few cycles pass.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use crate::base::{BuildId, CycleId, Id, PointId, PointSet, TestId};
use crate::history::{History, Run, Status};

/// After so many cycles without it, a build or a testbench has been replaced, and not just left out.
const GRACE_CYCLES: usize = 3;
/// How many testbenches one test is remembered on. It bounds the work where every run declares other points.
const MAX_TESTBENCHES: usize = 32;

/// A build whose points count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CurrentBuild {
    /// The build.
    pub build: BuildId,
    /// The tests whose newest run is of it.
    pub tests: Vec<TestId>,
    /// The same number for all versions of one design, counted from 0.
    pub testbench: usize,
    /// That of its newest run.
    pub cycle: Option<CycleId>,
}

/// Follows the builds of each test's runs, from the oldest run on. `None` stands for coverage that lists only its
/// hits. That says nothing of what the design has, so it counts as a build of all points.
pub(crate) struct LivePoints {
    /// `None` first, and then by [`BuildId`].
    builds: Vec<Build>,
    tests: Vec<Test>,
    runs_seen: u64,
    /// For pairs of builds that were compared: whether they are versions of one design.
    kinship: HashMap<[BuildId; 2], bool>,
}

#[derive(Default)]
struct Build {
    declared: Option<Arc<PointSet>>,
    dialect: Option<String>,
    /// That of its newest run.
    cycle: Option<CycleId>,
    /// The tests that have left it for another version since. It is superseded if there are any.
    leavers: usize,
    /// Whether a test has done without it for [`GRACE_CYCLES`].
    is_expired: bool,
    last_seen: u64,
}

#[derive(Clone, Default)]
struct Test {
    /// The one that it ran on last comes last.
    testbenches: Vec<OnTestbench>,
    /// Whether it has only failed in a later cycle.
    now_fails: bool,
}

impl Test {
    fn last_seen(&self) -> u64 {
        self.testbenches.last().map_or(0, |testbench| testbench.last_seen)
    }

    fn newest_builds(&self) -> impl DoubleEndedIterator<Item = Option<BuildId>> {
        self.testbenches.iter().flat_map(|testbench| testbench.newest_builds.iter().copied())
    }
}

/// A test's runs on the versions of one design.
#[derive(Clone, Default)]
struct OnTestbench {
    /// When it last ran, as a count of all runs, and in which cycle.
    last_seen: u64,
    cycle: Option<CycleId>,
    /// When its last cycles began, newest first.
    cycle_starts: [u64; GRACE_CYCLES],
    /// The builds that it has left in those cycles.
    left: Vec<Option<BuildId>>,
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
        let mut builds: Vec<_> = declared.map(|declared| Build { declared, ..Build::default() }).collect();
        for (index, build) in builds[1..].iter_mut().enumerate() {
            build.dialect = history.dialect_of(BuildId::at(index)).map(str::to_owned);
        }
        let mut live = Self {
            builds,
            tests: vec![Test::default(); history.tests().len()],
            runs_seen: 0,
            kinship: HashMap::default(),
        };
        for test in history.tests().ids().take(history.probabilities().map_or(0, <[_]>::len)) {
            live.observe(Sighting { test, cycle: None, build: None, was_launched: false });
        }
        let mut runs: Vec<_> = history.runs().iter().filter(|run| run.coverage.is_some() && counts(run)).collect();
        runs.sort_by_key(|run| run.recency);
        let mut newest = vec![None; history.tests().len()];
        for run in runs {
            let build = run.coverage.as_ref().and_then(|coverage| coverage.build);
            live.observe(Sighting { test: run.test, cycle: run.cycle, build, was_launched: run.uid.is_some() });
            newest[run.test.index()] = Some(run);
        }
        for run in history.runs().iter().filter(|run| run.status == Status::Failed) {
            let is_later = |passed: &Run| passed.recency < run.recency && passed.cycle != run.cycle;
            live.tests[run.test.index()].now_fails |= newest[run.test.index()].is_some_and(is_later);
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

    /// Whether two builds are versions of one design. Two writers name the same design differently.
    fn are_versions(&self, [one, other]: [BuildId; 2]) -> bool {
        let [one, other] = [one, other].map(|build| &self.builds[slot(Some(build))]);
        let Some((ours, theirs)) = one.declared.as_deref().zip(other.declared.as_deref()) else { return true };
        let mut shared = ours.len();
        ours.changes_from(theirs, |_, is_ours| shared -= usize::from(is_ours));
        2 * shared >= ours.len().min(theirs.len())
            || one.dialect.as_ref().zip(other.dialect.as_ref()).is_some_and(|(a, b)| a != b)
    }

    /// Takes out what a test has had on the testbench of a build.
    fn take_testbench(&mut self, test: TestId, build: Option<BuildId>) -> OnTestbench {
        for index in (0..self.tests[test.index()].testbenches.len()).rev() {
            let newest = self.tests[test.index()].testbenches[index].newest_builds.last().copied().flatten();
            let is_version = match newest.zip(build).filter(|(newest, build)| newest != build).map(<[_; 2]>::from) {
                Some(pair) => {
                    let is_version = self.kinship.get(&pair).copied().unwrap_or_else(|| self.are_versions(pair));
                    *self.kinship.entry(pair).or_insert(is_version)
                }
                None => true,
            };
            if is_version {
                return self.tests[test.index()].testbenches.remove(index);
            }
        }
        OnTestbench::default()
    }

    /// Takes in the next run. Returns whether any point may have stopped being live.
    pub fn observe(&mut self, Sighting { test, cycle, build, was_launched }: Sighting) -> bool {
        let (mut own, mut may_retire) = (self.take_testbench(test, build), self.runs_seen == 0);
        let Test { testbenches: others, now_fails } = &mut self.tests[test.index()];
        *now_fails = false;
        self.runs_seen += 1;
        if own.cycle != cycle {
            own.cycle_starts.rotate_right(1);
            own.cycle_starts[0] = self.runs_seen;
            for earlier in own.builds_in_cycle.drain(..).filter(|&earlier| build.is_some() && earlier != build) {
                let left = &mut self.builds[slot(earlier)];
                left.leavers += usize::from(left.cycle != cycle);
                own.left.push(earlier);
                may_retire = true;
            }
            let grace_began = own.cycle_starts[GRACE_CYCLES - 1];
            let abandoned =
                others.extract_if(.., |other| other.last_seen < grace_began).flat_map(|other| other.newest_builds);
            let left: Vec<_> = abandoned.chain(own.left.drain(..)).filter(|&left| left != build).collect();
            for left in left {
                let is_expired = self.builds[slot(left)].last_seen < grace_began;
                self.builds[slot(left)].is_expired |= is_expired;
                own.left.extend((!is_expired).then_some(left).filter(|left| !own.left.contains(left)));
                may_retire |= is_expired;
            }
        }
        if own.cycle != cycle || !was_launched {
            may_retire |= own.newest_builds.drain(..).any(|newest| newest != build);
        }
        for builds in [&mut own.builds_in_cycle, &mut own.newest_builds] {
            if builds.last() != Some(&build) {
                builds.push(build);
            }
        }
        (own.last_seen, own.cycle) = (self.runs_seen, cycle);
        others.drain(..others.len().saturating_sub(MAX_TESTBENCHES - 1));
        others.push(own);
        let build = &mut self.builds[slot(build)];
        (build.cycle, build.last_seen, build.leavers, build.is_expired) = (cycle, self.runs_seen, 0, false);
        may_retire
    }

    /// Forgets every test whose newest run is not of the newest build.
    pub fn keep_newest_build(&mut self) {
        let newest_test = self.tests.iter().max_by_key(|test| test.last_seen());
        let newest = newest_test.and_then(|test| test.newest_builds().next_back());
        for testbench in self.tests.iter_mut().flat_map(|test| &mut test.testbenches) {
            testbench.newest_builds.retain(|&build| Some(build) == newest);
        }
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
        let mut newest_first: Vec<_> = (0..self.tests.len()).filter(|&test| self.tests[test].last_seen() > 0).collect();
        newest_first.sort_unstable_by_key(|&test| std::cmp::Reverse(self.tests[test].last_seen()));
        let (mut held, mut tests_of) = (Vec::new(), vec![Vec::new(); self.builds.len()]);
        for &test in &newest_first {
            for build in self.tests[test].newest_builds().rev() {
                held.extend(tests_of[slot(build)].is_empty().then_some(build));
                tests_of[slot(build)].push(TestId::at(test));
            }
        }

        held.retain(|&build| {
            let Build { leavers, is_expired, .. } = self.builds[slot(build)];
            !is_expired
                && leavers <= tests_of[slot(build)].iter().filter(|test| !self.tests[test.index()].now_fails).count()
        });
        held.sort_by_key(|&build| std::cmp::Reverse(self.builds[slot(build)].last_seen));

        let (mut live, mut doubtful) = (FixedBitSet::with_capacity(points), FixedBitSet::with_capacity(points));
        let mut counts: Vec<_> = self.builds.iter().map(|build| build.leavers == 0 && !build.is_expired).collect();
        held.iter()
            .for_each(|&build| self.add_declared(build, if counts[slot(build)] { &mut live } else { &mut doubtful }));
        if held.is_empty() {
            live.insert_range(..);
        }
        doubtful.difference_with(&live);
        let mut is_held = vec![false; self.builds.len()];
        held.iter().for_each(|&build| is_held[slot(build)] = true);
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
            for build in self.tests[test].newest_builds().filter(|&build| is_held[slot(build)]) {
                let declared = self.builds[slot(build)].declared.as_deref();
                for point in hits.ones().filter(|&point| declared.is_none_or(|set| set.contains(PointId::at(point)))) {
                    live.insert(point);
                    counts[slot(build)] = true;
                }
            }
        }

        // The newest build of each testbench.
        let mut testbenches = Vec::new();
        let current = |build: Option<BuildId>| {
            let mut tests = std::mem::take(&mut tests_of[slot(build)]);
            tests.sort_unstable();
            tests.dedup();
            let (cycle, build) = (self.builds[slot(build)].cycle, build?);
            let known = testbenches.iter().take(MAX_TESTBENCHES).position(|&newest| self.are_versions([newest, build]));
            testbenches.extend(known.is_none().then_some(build));
            Some(CurrentBuild { build, tests, testbench: known.unwrap_or(testbenches.len() - 1), cycle })
        };
        let builds = held.into_iter().filter(|&build| counts[slot(build)]).map(current).collect::<Option<_>>();
        Design { points: live, builds: builds.unwrap_or_default() }
    }
}
