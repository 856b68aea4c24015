//! Tests whose names start alike. Before a test has run, its relatives are all that is known of it.

use foldhash::HashMap;

/// By test: its family, numbered from 0. That is the first word of its name, after any words that all names start with.
pub(super) fn families<'a>(names: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let words = |name: &'a str| name.split(|each: char| !each.is_alphanumeric()).filter(|word| !word.is_empty());
    let names: Vec<Vec<&str>> = names.map(|name| words(name).collect()).collect();
    let shared_with_first = |name: &Vec<&str>| name.iter().zip(&names[0]).take_while(|(a, b)| a == b).count();
    let (shared, mut numbers) = (names.iter().map(shared_with_first).min().unwrap_or(0), HashMap::default());
    let number = |name: &Vec<&'a str>| {
        let next = numbers.len();
        *numbers.entry(name.get(shared).copied()).or_insert(next)
    };
    names.iter().map(number).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_is_the_first_word_that_tells_names_apart() {
        let of = |names: &str| families(names.split_whitespace());
        assert_eq!(of("alu_basic irq alu-corner irq_storm smoke"), [0, 1, 0, 1, 2]);
        assert_eq!(of("tests/uart.py::rx tests/spi.py::rx tests/uart.py::tx tests"), [0, 1, 0, 2]);
        assert_eq!(of("test_1 test_2 test_3"), [0, 1, 2]);
        assert_eq!([of("alone"), of("")], [vec![0], vec![]]);
    }
}
