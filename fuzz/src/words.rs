//! What flags and cells hold: dates, durations, layouts, patterns, names of columns, seeds and commands.

use std::path::Path;

use seedplan::read::{ColumnName, DayOrder, Layout, ReadOptions, parse_date};
use seedplan::script::Template;
use seedplan::seeds::FreshSeeds;
use seedplan::{Cost, Names, TestId, names_matching};

use crate::files::read_and_ask;
use crate::write;

pub fn parse(bytes: &[u8], folder: &Path) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    for order in [None, Some(DayOrder::DayFirst), Some(DayOrder::MonthFirst)] {
        _ = parse_date(text, order);
    }
    if let Ok(cost) = text.parse::<Cost>() {
        assert!((0.0..=Cost::MAX).contains(&cost.amount));
    }
    _ = text.parse::<ColumnName>();

    let mut names = Names::<TestId>::default();
    text.split(' ').for_each(|name| _ = names.intern(name));
    _ = names_matching(&names, text);
    let template = Template::new(text.split(' ').map(String::from).collect());
    if let Ok(script) = template.and_then(|template| template.script(&[(text, 2)], FreshSeeds::new(0, [text]))) {
        assert_eq!(script.lines().count(), 2);
    }
    if let Ok(layout) = text.parse::<Layout>() {
        write(folder.join("n1/alu.7/cov.dat"), b"000001:1\n");
        write(folder.join("n1/results.csv"), b"test,seed,status\nalu,7,passed\n");
        read_and_ask(&[folder], &ReadOptions { layout: Some(layout), ..ReadOptions::default() }, 0);
    }
}
