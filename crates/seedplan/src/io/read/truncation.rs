//! Finds files that were cut between two records. Such a file is well formed, and only its neighbours give it away.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::error::{BadFile, Fault};
use crate::history::{Contents, PointList};

/// Points that more files than this list are a build of their own, and no accident.
const MAX_CUT_ALIKE: usize = 2;
/// How many lists are kept for comparison.
const MAX_LISTS: usize = 256;

/// The point lists of simulator files, each with the files of one input that have it.
#[derive(Default)]
pub(super) struct ListUsers(Vec<Users>);

struct Users {
    list: Arc<PointList>,
    input: usize,
    files: Vec<PathBuf>,
}

impl ListUsers {
    pub fn note(&mut self, contents: &Contents, path: &Path, input: usize) {
        let list = &contents.points;
        let known = self.0.iter().position(|users| users.input == input && Arc::ptr_eq(&users.list, list));
        match known {
            Some(index) => self.0[index].files.push(path.to_owned()),
            None if list.dialect.is_some() && contents.needs_a_test() && self.0.len() < MAX_LISTS => {
                self.0.push(Users { list: list.clone(), input, files: vec![path.to_owned()] });
            }
            None => {}
        }
    }

    /// The files whose points are only the first of those that at least as many of their neighbours list.
    pub fn cut_short(&self) -> Vec<BadFile> {
        let mut bad = Vec::new();
        for short in self.0.iter().filter(|users| users.files.len() <= MAX_CUT_ALIKE) {
            let continues = |long: &&Users| {
                (long.input == short.input
                    && long.files.len() >= short.files.len()
                    && long.list.len() > short.list.len())
                    && short.list.names.iter().all(|(point, name)| &long.list.names[point] == name)
            };
            if let Some(long) = self.0.iter().find(continues) {
                let problem = format!(
                    "the file is truncated: it stops after {} of the {} points in {}; \
                     run the test again, or put it in a folder of its own if it is from another build",
                    short.list.len(),
                    long.list.len(),
                    long.files[0].display()
                );
                bad.extend(short.files.iter().map(|path| Fault::from(problem.as_str()).in_file(path)));
            }
        }
        bad
    }
}
