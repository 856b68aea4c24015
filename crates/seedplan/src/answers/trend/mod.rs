//! What `cycles` answers: how coverage and failures went from cycle to cycle, and where coverage is going.
//!
//! ```
//! use seedplan::history::{Builder, Point, RunRecord};
//! use seedplan::trend::Trend;
//! use seedplan::{Filter, Selection};
//!
//! let mut builder = Builder::new(1);
//! let [full, empty] = ["fifo.full", "fifo.empty"].map(|name| builder.add_point(Point::new(name, "covergroup")));
//! let run = |cycle: &str| RunRecord { cycle: Some(cycle.into()), ..RunRecord::of("burst") };
//! builder.add_run(run("night-1"), [(full, 12), (empty, 0)])?;
//! builder.add_run(run("night-2"), [(full, 0), (empty, 3)])?;
//! let (history, filter) = (builder.finish()?, Filter::default());
//! let selection = Selection::new(&history, &filter)?;
//!
//! let trend = Trend::new(&history, &filter, &selection)?;
//! assert_eq!(trend.cycles()[1].cumulative_coverage, Some(1.0));
//! assert_eq!(trend.compare("night-1", "night-2")?.lost[0].point, "fifo.full");
//! # Ok::<(), seedplan::Error>(())
//! ```

mod closure;
mod compare;
mod cycles;
mod window;

use fixedbitset::FixedBitSet;
use foldhash::HashSet;

pub use self::closure::{Closure, DEFAULT_HORIZON, Goal, MAX_HORIZON, Step, Verdict};
pub use self::compare::{ChangedPoint, ChangedTest, Comparison, Side};
pub use self::cycles::CycleSummary;
use crate::base::error::Result;
use crate::base::{CycleId, Id};
use crate::evidence::{Filter, Selection};
use crate::history::{Coverage, History, Run};

/// A history, cycle by cycle.
pub struct Trend<'a> {
    history: &'a History,
    filter: &'a Filter,
    selection: &'a Selection,
    /// By point. Unlike a selection's, these keep the points that have left the design: older cycles had them.
    weights: Vec<f64>,
    /// The points with a weight.
    counting: FixedBitSet,
    /// Oldest first.
    cycles: Vec<Cycle<'a>>,
}

/// The runs of one cycle, or all those that name none.
struct Cycle<'a> {
    id: Option<CycleId>,
    /// Oldest first.
    runs: Vec<&'a Run>,
}

/// The points that count, in some runs together.
struct Merged {
    hit: FixedBitSet,
    /// `None` where no coverage counts, or some lists only its hits.
    declared: Option<FixedBitSet>,
    has_coverage: bool,
}

impl<'a> Trend<'a> {
    /// Sorts the runs into their cycles. `selection` must be that of `filter`.
    pub fn new(history: &'a History, filter: &'a Filter, selection: &'a Selection) -> Result<Self> {
        let ids = history.cycles().ids().map(Some).chain([None]);
        let mut cycles: Vec<_> = ids.map(|id| Cycle { id, runs: Vec::new() }).collect();
        for run in history.runs() {
            cycles[run.cycle.map_or(history.cycles().len(), Id::index)].runs.push(run);
        }
        cycles.retain(|cycle| !cycle.runs.is_empty());
        cycles.iter_mut().for_each(|cycle| cycle.runs.sort_by_key(|run| run.recency));
        cycles.sort_by_key(|cycle| cycle.runs.last().map(|run| run.recency));

        let weights = filter.weights_in(history)?;
        let mut counting = FixedBitSet::with_capacity(weights.len());
        counting.extend((0..weights.len()).filter(|&point| weights[point] > 0.0));
        Ok(Self { history, filter, selection, weights, counting, cycles })
    }

    fn name_of(&self, cycle: &Cycle) -> Option<&'a str> {
        cycle.id.map(|id| &self.history.cycles()[id])
    }

    /// What a run covered, if that counts.
    fn coverage_of(&self, run: &'a Run) -> Option<&'a Coverage> {
        recorded_coverage(run).filter(|_| self.filter.counts(run.status))
    }

    fn merge(&self, cycles: &[Cycle<'a>]) -> Merged {
        let no_points = || FixedBitSet::with_capacity(self.weights.len());
        let (mut hit, mut declared, mut builds) = (no_points(), no_points(), HashSet::default());
        for coverage in runs_of(cycles).filter_map(|run| self.coverage_of(run)) {
            coverage.hits.add_to(&mut hit);
            builds.insert(coverage.build);
        }
        builds.iter().flatten().for_each(|&build| self.history.declared_by(build).add_to(&mut declared));
        hit.intersect_with(&self.counting);
        declared.intersect_with(&self.counting);
        let has_coverage = !builds.is_empty();
        Merged { hit, declared: (has_coverage && !builds.contains(&None)).then_some(declared), has_coverage }
    }

    fn weight_of(&self, points: impl Iterator<Item = usize>) -> f64 {
        points.fold(0.0, |sum, point| sum + self.weights[point])
    }
}

fn runs_of<'a>(cycles: &[Cycle<'a>]) -> impl Iterator<Item = &'a Run> {
    cycles.iter().flat_map(|cycle| cycle.runs.iter().copied())
}

/// What a run covered, even if a later run repeats it.
fn recorded_coverage(run: &Run) -> Option<&Coverage> {
    run.coverage.as_deref().or(run.repeated_coverage.as_deref())
}
