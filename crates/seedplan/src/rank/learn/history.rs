//! Choices from lists of chosen tests, scored by the criteria that `rank` computes from a history.

use foldhash::HashSet;

use super::{Choice, Choices, Offered};
use crate::base::TestId;
use crate::base::error::{Remedy, Result, invalid, quoted};
use crate::history::results::{Fact, Results, day_of};
use crate::rank::{Criteria, Scores, Setting};

/// One architect's or campaign's list of tests.
#[derive(Clone, Debug)]
pub struct Pick {
    /// Whose it is.
    pub name: String,
    /// When it was made, in seconds since 1970. Results from that day on are not seen.
    pub time: Option<i64>,
    /// The tests that were chosen.
    pub chosen: Vec<TestId>,
    /// The tests that there were to choose from. By default, those that existed at the time.
    pub offered: Option<Vec<TestId>>,
}

/// Picks, each with the criteria as they stood when it was made.
pub struct Picks<'a> {
    results: &'a Results,
    each: Vec<(&'a Pick, Criteria<'a>)>,
}

impl<'a> Picks<'a> {
    /// A pick without a time is taken to be made at `setting.now`.
    pub fn new(results: &'a Results, setting: &Setting, picks: &'a [Pick]) -> Self {
        let criteria = |pick: &Pick| match pick.time {
            Some(now) => Criteria::before_today(results, &Setting { now, ..setting.clone() }),
            None => Criteria::new(results, setting),
        };
        Self { results, each: picks.iter().map(|pick| (pick, criteria(pick))).collect() }
    }

    /// The criteria that there is data for at the time of any pick, the user's own last.
    pub fn criteria(&self) -> Vec<String> {
        let latest =
            self.each.iter().map(|(_, criteria)| criteria).max_by_key(|criteria| criteria.builtin_names().len());
        let names = latest.map(|criteria| [criteria.builtin_names(), criteria.own_names()].concat());
        names.into_iter().flatten().map(str::to_owned).collect()
    }

    /// Scores the tests by some criteria, exactly as `rank` does.
    pub fn choices(&self, names: Vec<String>) -> Result<Choices> {
        if names.is_empty() {
            invalid!("no criterion has data from before the choice; give earlier results, or a catalogue");
        }
        let each = self.each.iter().map(|(pick, criteria)| {
            let chosen: HashSet<_> = pick.chosen.iter().copied().collect();
            let mut tests = pick.offered.clone().unwrap_or_else(|| self.existing(pick, criteria));
            tests.extend(&pick.chosen);
            tests.sort_unstable();
            tests.dedup();
            let column = |name: &String| match criteria.scores(name, &tests)? {
                Scores::Known(scores) => Ok(scores),
                Scores::Missing(needs) => invalid!(
                    Remedy::Criteria =>
                "for the choice {}, criterion {} needs {needs}; add that, or name the other criteria",
                    quoted(&pick.name),
                    quoted(name)
                ),
            };
            let columns = names.iter().map(column).collect::<Result<Vec<_>>>()?;
            let tests = tests.iter().enumerate().map(|(row, &test)| Offered {
                name: self.results.tests()[test].to_owned(),
                chosen: chosen.contains(&test),
                scores: columns.iter().map(|column| column[row]).collect(),
            });
            Ok(Choice { name: pick.name.clone(), tests: tests.collect() })
        });
        let each = each.collect::<Result<_>>()?;
        Choices::new(names, each)
    }

    /// The current tests, less those that came after a pick: by their date of creation, or else of their first result.
    fn existing(&self, pick: &Pick, criteria: &Criteria) -> Vec<TestId> {
        let mut tests = self.results.current_tests();
        let Some(day) = pick.time.map(day_of) else { return tests };
        let executions = self.results.cycles().iter().flat_map(|cycle| &cycle.executions);
        let ran: HashSet<_> = executions.map(|execution| execution.test).collect();
        let is_listed = self.results.has_catalogue();
        tests.retain(|&test| match self.results.catalogue.fact(Fact::Created).get(test) {
            Some(created) => day_of(created as i64) <= day,
            None => criteria.track(test).executions > 0 || is_listed && !ran.contains(&test),
        });
        tests
    }
}
