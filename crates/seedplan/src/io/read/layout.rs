//! How a path names the run that its file belongs to.

use std::str::FromStr;

use regex::Regex;

use crate::history::RunRecord;

const PLACEHOLDERS: [&str; 3] = ["test", "seed", "cycle"];

/// A pattern for paths below a folder, such as `{test}.{seed}/cov.dat`.
///
/// `{test}`, `{seed}` and `{cycle}` take their values from the path. `*` stands for any text within a name,
/// `?` for one character and `**/` for any number of folders. A `.gz` or `.zst` ending is always allowed.
#[derive(Clone, Debug)]
pub struct Layout {
    pattern: String,
    regex: Regex,
}

impl Default for Layout {
    fn default() -> Self {
        "{test}/{seed}/*".parse().expect("the default pattern is valid")
    }
}

impl std::fmt::Display for Layout {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.pattern)
    }
}

impl FromStr for Layout {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let (mut regex, mut rest) = (String::from("^"), pattern.strip_prefix("./").unwrap_or(pattern));
        while let Some(first) = rest.chars().next() {
            let (piece, length) = match first {
                '{' => {
                    let name =
                        rest[1..].split_once('}').map(|(name, _)| name).filter(|name| PLACEHOLDERS.contains(name));
                    let name = name.ok_or("the placeholders are {test}, {seed} and {cycle}")?;
                    let group = if regex.contains(&format!("(?<{name}>")) { "?:".into() } else { format!("?<{name}>") };
                    // A seed is as short as it can be, so that `{seed}.{test}` and `{seed}.cov*` split at the first dot.
                    (format!("({group}[^/]+{})", if name == "seed" { "?" } else { "" }), name.len() + 2)
                }
                '*' if rest.starts_with("**/") => ("(?:[^/]+/)*".into(), 3),
                '*' if rest == "**" => (".*".into(), 2),
                '*' => ("[^/]*".into(), 1),
                '?' => ("[^/]".into(), 1),
                '/' if rest == "/" => ("/.*".into(), 1),
                _ => (regex::escape(&rest[..first.len_utf8()]), first.len_utf8()),
            };
            regex += &piece;
            rest = &rest[length..];
        }
        if !pattern.contains("{test}") && !pattern.contains("{cycle}") {
            return Err(
                "a pattern needs {test}, as in '{test}.{seed}/cov.dat', or {cycle} for files that name their tests"
                    .into(),
            );
        }
        let regex = Regex::new(&(regex + r"(?:\.gz|\.zst)?$")).map_err(|_| "the pattern is too long")?;
        Ok(Self { pattern: pattern.to_owned(), regex })
    }
}

impl Layout {
    /// The cycle of a file that lies in a cycle's own folder, where the pattern gives cycles such folders.
    pub(super) fn cycle_of(&self, path: &str) -> Option<String> {
        let folders =
            self.pattern.split_inclusive('/').position(|part| part.contains("{cycle}") && part.ends_with('/'))?;
        let start: String = self.pattern.split_inclusive('/').take(folders + 1).collect();
        let (record, _) = format!("{start}*").parse::<Self>().ok()?.place(path)?;
        record.cycle.filter(|_| record.test.is_none())
    }

    /// The run that a path with `/` between its parts names, and the start of the path that all its files share.
    pub(super) fn place<'a>(&self, path: &'a str) -> Option<(RunRecord, &'a str)> {
        let captures = self.regex.captures(path)?;
        let end = PLACEHOLDERS.iter().filter_map(|name| captures.name(name)).map(|found| found.end()).max()?;
        let [test, seed, cycle] = PLACEHOLDERS.map(|name| captures.name(name).map(|found| found.as_str().to_owned()));
        Some((RunRecord { test, seed, cycle, ..RunRecord::default() }, &path[..end]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(pattern: &str, path: &str) -> Option<String> {
        let (record, shared) = pattern.parse::<Layout>().unwrap().place(path)?;
        Some(format!("{} {} {shared}", record.test?, record.seed.unwrap_or_default()))
    }

    #[test]
    fn patterns_split_paths() {
        assert_eq!(place("{test}.{seed}/cov.dat", "a.b.12/cov.dat.gz").unwrap(), "a.b 12 a.b.12");
        assert_eq!(place("{seed}.{test}/*", "3.a.b/x").unwrap(), "a.b 3 3.a.b");
        assert_eq!(place("*/{test}_{seed}.*", "mon/alu_rand_7.line.dat").unwrap(), "alu_rand 7 mon/alu_rand_7");
        assert_eq!(place("{test}/{seed}/**/c.dat", "a/1/logs/c.dat").unwrap(), "a 1 a/1");
        assert_eq!(place("{test}/{seed}/{test}.dat", "a/1/a.dat").unwrap(), "a 1 a/1");
        assert_eq!(place("{test}/{seed}/*", "a/1/logs/c.dat"), None);
    }

    #[test]
    fn bad_patterns_are_refused() {
        for pattern in ["{seed}/x", "{test}/{sede}", "{test}/{"] {
            assert!(pattern.parse::<Layout>().is_err(), "{pattern}");
        }
    }
}
