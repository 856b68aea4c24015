//! The `testlist.yaml` of riscv-dv and Ibex: a list of `test` with `iterations`, or `import`.
//!
//! As `process_regression_list` in riscv-dv's `lib.py` reads it, every entry runs, even under a name already seen, and
//! 0 disables one. Ibex's directed list has `config` entries beside its tests, and its schema refuses 0.

use std::path::Path;

use super::files::{Files, Parsed};
use super::tree::Node;
use super::{Flow, Listing, yaml};
use crate::base::error::quoted;

const ROOT: &str = "<riscv_dv_root>";
/// Where Ibex keeps riscv-dv.
const VENDORED: &str = "vendor/google_riscv-dv";

pub(super) fn read(files: &mut Files, root: &Node) -> Parsed<Listing> {
    let mut listing = Listing { flow: Flow::RiscvDv, entries: Vec::new(), notes: Vec::new() };
    add(files, root, &mut listing)?;
    Ok(listing)
}

fn add(files: &mut Files, root: &Node, listing: &mut Listing) -> Parsed<()> {
    for item in root.items("a list of `- test: NAME`")? {
        if let Some(import) = item.get("import") {
            // riscv-dv takes a relative path from where it is run, which is its root or a folder above the list.
            let path = match import.text("a path")? {
                path if Path::new(path).is_absolute() => path.into(),
                path => files.under_root(&import.span, path.strip_prefix(ROOT).unwrap_or(path), &[VENDORED])?,
            };
            files.nested(&import.span, &path, |files, file| add(files, &yaml::parse(file)?, listing))?;
        } else if let Some(test) = item.get("test") {
            let name = test.text("a test's name")?;
            if item.get("iterations").is_none() {
                return Err(test.span.error(format!("test {} has no `iterations`; add it", quoted(name))));
            }
            listing.entries.push(item.entry(name, "iterations")?);
        } else if item.get("config").is_some() {
            listing.flow = Flow::IbexDirected;
        } else {
            return Err(item.is_not("`test: NAME` or `import: PATH`"));
        }
    }
    Ok(())
}
