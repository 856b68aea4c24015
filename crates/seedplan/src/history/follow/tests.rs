use super::*;

fn follow(known: &mut KnownPoints, names: &[String], lists_misses: bool) -> Vec<usize> {
    let points: Vec<_> = names.iter().map(|name| (name.as_str(), "line")).collect();
    known.follow(&points, lists_misses, Occasion::UNKNOWN).into_iter().map(Id::index).collect()
}

/// For each new name, the index of the old one that it is.
fn matched(old: &[String], new: &[String], lists_misses: bool) -> Vec<Option<usize>> {
    let mut known = KnownPoints::default();
    follow(&mut known, old, lists_misses);
    follow(&mut known, new, lists_misses).into_iter().map(|id| (id < old.len()).then_some(id)).collect()
}

fn lines(file: &str, numbers: impl IntoIterator<Item = u32>) -> Vec<String> {
    numbers.into_iter().map(|line| format!("{file}:{line}")).collect()
}

/// Lines with uneven gaps, as code has.
fn uneven(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).scan(0, |line, _| Some(*line + random.u32(1..5)).inspect(|&next| *line = next)).collect()
}

#[test]
fn random_edits_keep_nearly_every_line_and_mistake_hardly_any() {
    let (mut random, mut kept, mut wrong, mut all) = (fastrand::Rng::with_seed(1), 0, 0, 0);
    for _ in 0..40 {
        // Each line of the source: the column of its point, and that point's index in the old list.
        let mut old = Vec::new();
        let mut source: Vec<_> = (0..600).map(|_| random.bool().then(|| (random.u32(1..6), None))).collect();
        let name = |line: usize, column: u32| format!("v_line/a|a.v:{}:{column}|block|TOP", line + 1);
        for (line, (column, index)) in source.iter_mut().enumerate().filter_map(|(line, it)| Some((line, it.as_mut()?)))
        {
            *index = Some(old.len());
            old.push(name(line, *column));
        }
        for _ in 0..3 {
            let [deleted, indented, added] = [(); 3].map(|()| random.usize(..source.len() - 30));
            source.drain(deleted..deleted + random.usize(1..10));
            source[indented..indented + 10].iter_mut().flatten().for_each(|(column, _)| *column += 2);
            source.splice(added..added, [None, Some((random.u32(1..6), None)), None]);
        }
        let points =
            source.iter().enumerate().filter_map(|(line, it)| it.map(|(column, old)| (name(line, column), old)));
        let (new, truth): (Vec<_>, Vec<_>) = points.unzip();
        for (found, truth) in matched(&old, &new, true).into_iter().zip(truth) {
            all += usize::from(truth.is_some());
            kept += usize::from(found.is_some() && found == truth);
            wrong += usize::from(found.is_some() && found != truth);
        }
    }
    assert!(100 * kept > 98 * all && 200 * wrong < all, "{kept} kept and {wrong} wrong of {all}");
}

#[test]
fn lines_that_could_be_either_of_two_inherit_nothing() {
    // One of five lines in a row was deleted, and nothing says which.
    let old = [1, 3, 6, 10, 20, 21, 22, 23, 24, 30, 32, 35, 39, 44];
    let new = [1, 3, 6, 10, 20, 21, 22, 23, 29, 31, 34, 38, 43];
    let found = matched(&lines("a.c", old), &lines("a.c", new), true);
    assert_eq!(found[..4], [0, 1, 2, 3].map(Some));
    assert_eq!(found[4..8], [None; 4]);
    assert_eq!(found[8..], [9, 10, 11, 12, 13].map(Some));
}

#[test]
fn a_point_that_one_build_lacks_moves_with_its_neighbours() {
    let (mut known, all) = (KnownPoints::default(), uneven(40));
    let ids = follow(&mut known, &lines("a.c", all.clone()), true);
    let moved = || all.iter().map(|line| line + 7);
    follow(&mut known, &lines("a.c", moved().filter(|&line| line != all[20] + 7)), true);
    assert_eq!(follow(&mut known, &lines("a.c", moved()), true), ids);
}

#[test]
fn other_lines_that_ran_are_not_taken_for_a_move() {
    assert_eq!(matched(&lines("a.py", 10..15), &lines("a.py", 30..35), false), [None; 5]);
    let found = matched(&lines("a.py", uneven(30)), &lines("a.py", uneven(30).iter().map(|line| line + 2)), false);
    assert_eq!(found, Vec::from_iter((0..30).map(Some)));
}

#[test]
fn a_checkout_moves_as_a_whole_and_a_namesake_is_another_file() {
    let is_followed = |old: &[&str], new: &[&str], count: usize| {
        let names = |files: &[&str]| files.iter().flat_map(|file| lines(file, uneven(count))).collect::<Vec<_>>();
        matched(&names(old), &names(new), true)[0].is_some()
    };
    assert!(is_followed(&["/ci/1/src/a.c", "/ci/1/b/a.c"], &["/ci/2/src/a.c", "/ci/2/b/a.c"], 3));
    assert!(is_followed(&[r"C:\ws\a.c"], &["/ws/a.c"], 3));
    assert!(is_followed(&["/ws/a.c", "/usr/include/io.h"], &["/ws@2/a.c", "/usr/include/io.h"], 30));
    assert!(!is_followed(&["a/util.py"], &["b/util.py"], 3));
    assert!(!is_followed(&["/ws/a/util.py", "/ws/main.py"], &["/ws/b/util.py", "/ws/main.py"], 3));
    assert_eq!(matched(&lines("/ws/a/util.py", [1, 2, 5]), &lines("/ws/b/util.py", [1, 4, 9, 10]), true), [None; 4]);

    let questa = |scope: &str| uneven(30).iter().map(|line| format!("{scope}/a.sv:{line}:1")).collect::<Vec<_>>();
    assert!(matched(&questa("/top/dut//ci/1"), &questa("/top/dut//ci/2"), true).iter().all(Option::is_some));
    assert!(matched(&questa("/uart/fifo"), &questa("/dma/fifo"), true).iter().all(Option::is_none));
}
