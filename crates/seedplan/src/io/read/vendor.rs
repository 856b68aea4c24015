//! Simulators' own databases, whose formats are closed. All that can be given is the way to export them.

use std::path::Path;

/// What to do with a vendor's database, or `None` for any other file or folder.
pub(super) fn advice(path: &Path) -> Option<String> {
    let (vendor, export) = match path.extension()?.to_ascii_lowercase().to_str()? {
        "ucdb" => ("Questa", "with `vcover report -details -all -output coverage.txt RUN.ucdb`"),
        "vdb" => ("VCS", "with `urg -dir RUN.vdb -format text -report DIR`, which writes DIR/grpinfo.txt"),
        "ucd" | "ucm" => ("Xcelium", "from IMC, as a table with the columns `point,count`"),
        _ => return None,
    };
    Some(format!("this is a binary database of {vendor}; export each run {export}"))
}
