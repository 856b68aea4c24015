//! Where points lie in the design or the source tree, as far as their names say.

use foldhash::HashMap;

/// Levels below this are not told apart.
const MAX_DEPTH: usize = 32;

/// A module, folder, file or covergroup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope<'a> {
    /// Its name below its parent. Levels that hold nothing but one further level are joined, so there may be several.
    pub levels: Vec<&'a str>,
    /// The index of the scope around it, which is lower than its own. The root is scope 0, and its own parent.
    pub parent: usize,
}

/// A tree of scopes.
#[derive(Clone, Debug)]
pub struct Hierarchy<'a> {
    /// The root first.
    pub scopes: Vec<Scope<'a>>,
    /// By name given: its innermost scope.
    pub scope_of: Vec<usize>,
}

impl<'a> Hierarchy<'a> {
    /// The tree of some points' names.
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut nodes, mut known) = (vec![(0, None)], HashMap::default());
        let mut descend = |parent: usize, level: &'a str| {
            *known.entry((parent, level)).or_insert_with(|| {
                nodes.push((parent, Some(level)));
                nodes.len() - 1
            })
        };
        let node_of: Vec<usize> = names.into_iter().map(|name| levels_of(name).fold(0, &mut descend)).collect();

        let mut members = vec![0usize; nodes.len()];
        nodes[1..].iter().map(|node| node.0).chain(node_of.iter().copied()).for_each(|node| members[node] += 1);
        let (mut scopes, mut joined) = (vec![Scope { levels: Vec::new(), parent: 0 }], vec![0]);
        for &(parent, level) in &nodes[1..] {
            let mut scope = joined[parent];
            if members[parent] > 1 {
                scopes.push(Scope { levels: Vec::new(), parent: scope });
                scope = scopes.len() - 1;
            }
            scopes[scope].levels.extend(level);
            joined.push(scope);
        }
        Self { scopes, scope_of: node_of.into_iter().map(|node| joined[node]).collect() }
    }
}

/// The innermost scope of a point, with the levels above it.
pub(super) fn scope_of(name: &str) -> String {
    levels_of(name).collect::<Vec<_>>().join("/")
}

/// The levels around a point, outermost first.
fn levels_of(name: &str) -> impl Iterator<Item = &str> {
    let is_place = |&(colon, _): &(usize, _)| !name[..colon].ends_with(':') && !name[colon + 1..].starts_with(':');
    // What follows a bracket names a bin, whose values may hold any mark.
    let before_bin = name.split(['<', '(', '{', ' ']).next().unwrap_or(name);
    let file_end = name.match_indices(':').filter(is_place).map(|(colon, _)| colon).find(|&colon| {
        let file = name[..colon].rsplit(['/', '\\']).next().and_then(|file| file.rsplit_once('.'));
        file.is_some_and(|(_, extension)| extension.chars().all(char::is_alphanumeric))
    });
    let (path, marks, last): (_, &[char], _) = match (verilator_fields(name), file_end) {
        (Some((page, instance)), _) => (instance, &['.'], Some(page)),
        (None, Some(end)) => (&name[..end], &['/', '\\'], None),
        (None, None) => (before_bin.rsplit_once(['.', '/']).map_or("", |(path, _)| path), &['.', '/', ':'], None),
    };
    path.split(marks).chain(last).filter(|level| !level.is_empty()).take(MAX_DEPTH)
}

/// The page and hierarchy of `page|file:line:column|comment|hierarchy`. A comment may hold bars too.
fn verilator_fields(name: &str) -> Option<(&str, &str)> {
    let (page, rest) = name.split_once('|').filter(|(page, _)| page.starts_with("v_"))?;
    // Points that would share a name have their whole record appended.
    Some((page, rest.rsplit('|').find(|field| !field.contains('='))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_every_format_have_levels() {
        for (name, levels) in [
            ("v_expr/alu|alu.v:9:4|(a || b)|TOP.cpu.alu", &["TOP", "cpu", "alu", "v_expr/alu"][..]),
            ("top.bus_cg.x.<read,1.5>", &["top", "bus_cg", "x"]),
            ("/top/cg.op.read[0:3]", &["top", "cg", "op"]),
            ("pkg::cg.op.read", &["pkg", "cg", "op"]),
            ("src/a b/a.c:12:branch 0,1", &["src", "a b", "a.c"]),
            (r"C:\src\a.cpp:ns::main", &["C:", "src", "a.cpp"]),
            ("x/a.go:3.11,4.2", &["x", "a.go"]),
            ("000012", &[]),
            ("", &[]),
        ] {
            assert_eq!(levels_of(name).collect::<Vec<_>>(), levels, "{name}");
        }
        assert_eq!(levels_of(&"a.".repeat(1000)).count(), MAX_DEPTH);
    }

    #[test]
    fn levels_without_a_choice_are_joined() {
        let tree = Hierarchy::new(["top.cpu.alu.add", "top.cpu.alu.sub", "top.cpu.stall", "top.tb.cg.read"]);
        let scopes: Vec<_> = tree.scopes.iter().map(|scope| (scope.levels.join("."), scope.parent)).collect();
        assert_eq!(scopes, [("top".into(), 0), ("cpu".into(), 0), ("alu".into(), 1), ("tb.cg".into(), 0)]);
        assert_eq!(tree.scope_of, [2, 2, 1, 3]);
    }
}
