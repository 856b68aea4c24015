//! Imports run one way: a layer uses only those before it.

use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// Layers on one line are peers, and do not use each other.
const LAYERS: &[&[&str]] = &[
    &["base"],
    &["history"],
    &["io"],
    &["evidence"],
    &["estimate"],
    &["solve"],
    &["policy", "rank"],
    &["run"],
    &["answers"],
];

/// Imports that still run the wrong way.
const EXCEPTIONS: &[&str] = &["history/builder.rs uses io", "history/results/cycles.rs uses io"];

fn level(layer: &str) -> Option<usize> {
    LAYERS.iter().position(|peers| peers.contains(&layer))
}

/// Each source file under a folder of `src`, with its code: no comments, and no tests, which may use any layer.
fn sources(folder: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder);
    let files = WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let source = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        (path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/"), lines.join("\n"))
    };
    let is_source = |path: &Path| path.extension().is_some_and(|end| end == "rs") && !path.ends_with("tests.rs");
    files.filter(|path| is_source(path)).map(|path| source(&path)).collect()
}

#[test]
fn a_layer_uses_only_those_before_it() {
    // A path through a re-export of `lib.rs`, or a group such as `crate::{a, b}`, names no layer and fails too.
    let import = Regex::new(r"\bcrate::(\w*)").unwrap();
    let mut wrong = Vec::new();
    for (file, code) in sources("").into_iter().filter(|(file, _)| file != "lib.rs") {
        let layer = file.split('/').next().unwrap();
        let own = level(layer).unwrap_or_else(|| panic!("{file} is in no layer"));
        for used in import.captures_iter(&code).map(|found| found[1].to_owned()) {
            if used != layer && level(&used).is_none_or(|level| level >= own) {
                wrong.push(format!("{file} uses {used}"));
            }
        }
    }
    assert_eq!(wrong, EXCEPTIONS);
}
