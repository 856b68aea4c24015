//! Which points the design has now. Designs change, so older runs may declare points that are gone.

use fixedbitset::FixedBitSet;

use super::{History, Run};
use crate::base::{BuildId, Id, PointId, TestId};

/// Points that more runs than this declare are a build of their own, and no accident.
pub(crate) const MAX_CUT_ALIKE: usize = 2;

/// A build that is the newest of some tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CurrentBuild {
    /// The build.
    pub build: BuildId,
    /// The tests whose newest run is of it.
    pub tests: Vec<TestId>,
}

impl History {
    /// The builds of each test's newest run whose coverage `counts`, the newest build first.
    /// `None` if one of those runs lists only its hits, and so says nothing of what the design has.
    pub fn current_builds(&self, counts: impl Fn(&Run) -> bool) -> Option<Vec<CurrentBuild>> {
        let mut newest = vec![None; self.tests.len()];
        for (run, coverage) in
            self.runs.iter().filter(|run| counts(run)).filter_map(|run| Some((run, run.coverage.as_ref()?)))
        {
            let newest = &mut newest[run.test.index()];
            *newest = Some((run.recency, coverage.build, run.test)).max(*newest);
        }
        newest.sort_unstable_by(|a, b| b.cmp(a));
        let (mut current, mut place) = (Vec::<CurrentBuild>::new(), vec![None; self.builds.len()]);
        for (_, build, test) in newest.into_iter().flatten() {
            let build = build?;
            let index = *place[build.index()].get_or_insert(current.len());
            if index == current.len() {
                current.push(CurrentBuild { build, tests: Vec::new() });
            }
            current[index].tests.push(test);
        }
        current.iter_mut().for_each(|build| build.tests.sort_unstable());
        Some(current).filter(|current| !current.is_empty())
    }

    /// Whether a build looks like Verilator's file of another, cut between two records: hardly any run has it, and it
    /// lacks just the points that come last. A change to a design hardly ever does that.
    pub(crate) fn is_cut_short(&self, build: BuildId) -> bool {
        let (short, dialect) = &self.builds[build.index()];
        if dialect.is_none() || self.runs.iter().filter(|run| run.is_of(build)).nth(MAX_CUT_ALIKE).is_some() {
            return false;
        }
        let place = |point: PointId| place_in_file(&self.points[point]);
        let last = short.iter().map(place).max();
        self.builds.iter().any(|(long, writer)| {
            (writer == dialect && long.len() > short.len() && short.iter().all(|point| long.contains(point)))
                && long.iter().all(|point| short.contains(point) || Some(place(point)) >= last)
        })
    }

    /// The points that any of these builds declares.
    pub(crate) fn declared_by_any(&self, builds: &[CurrentBuild]) -> FixedBitSet {
        let mut declared = FixedBitSet::with_capacity(self.points.len());
        builds.iter().for_each(|current| self.declared_by(current.build).add_to(&mut declared));
        declared
    }
}

impl Run {
    pub(crate) fn is_of(&self, build: BuildId) -> bool {
        self.coverage.as_ref().is_some_and(|coverage| coverage.build == Some(build))
    }
}

/// Verilator sorts its records as text: by file, line and column, and then the covergroups by their page.
fn place_in_file(point: &str) -> (Option<&str>, [Option<&str>; 3]) {
    let mut fields = point.split('|');
    let (page, mut place) = (fields.next(), fields.next().unwrap_or_default().rsplitn(3, ':'));
    let (column, line, file) = (place.next(), place.next(), place.next());
    (page.filter(|page| page.starts_with("v_covergroup/")), [file, line, column])
}
