//! Test lists: read, written with other counts, and read again.

use std::path::Path;

use seedplan::testlist::{ListOptions, ListedTest, TestList, is_list};

use crate::{parts, write};

/// The first part is the list. It may import the others as `1`, `2` and `3`.
pub fn rewrite(ending: &str, bytes: &[u8], folder: &Path) {
    let names = [&format!("list.{ending}"), "1", "2", "3"];
    let paths: Vec<_> = parts(bytes).zip(names).map(|(part, name)| write(folder.join(name), part)).collect();
    let options = ListOptions { root: Some(folder.to_owned()), edit_imports: bytes.len().is_multiple_of(2) };
    is_list(&paths[0]);
    let Ok(list) = TestList::read(&paths[0], &options) else { return };

    let present: Vec<_> = list.tests().iter().map(|test| test.runs).collect();
    assert!(list.with_runs(&present).unwrap().iter().all(|file| file.after == file.before));

    let planned = |(test, index): (&ListedTest, u64)| (index % 4).clamp(test.min_enabled, test.max);
    let runs: Vec<_> = list.tests().iter().zip(bytes.len() as u64..).map(planned).collect();
    let Ok(files) = list.with_runs(&runs) else { return };
    for file in files {
        assert!(paths.iter().any(|path| path.file_name() == file.path.file_name()), "{file:?}");
        write(folder.join(file.path.file_name().unwrap()), &file.after);
    }
    let again = TestList::read(&paths[0], &options).unwrap();
    for (test, runs) in list.tests().iter().zip(runs) {
        assert_eq!(again.tests().iter().find(|new| new.name == test.name).map(|new| new.runs), Some(runs));
    }
}
