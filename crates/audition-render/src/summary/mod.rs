//! What many scans come to: a few facts, and bar charts. It counts servers, and names none.

mod count;
mod draw;

use audition_model::Text;

/// Drawn from the rows of a [`dataset`](crate::dataset), so that anyone can work it out again.
#[derive(Clone, Debug)]
pub struct Summary {
    facts: Vec<(&'static str, String)>,
    charts: Vec<Chart>,
}

#[derive(Clone, Debug)]
struct Chart {
    title: &'static str,
    /// What is counted, and of how many.
    unit: String,
    /// What a bar's marked part stands for.
    marked: Option<&'static str>,
    bars: Vec<Bar>,
}

#[derive(Clone, Debug)]
struct Bar {
    label: Text,
    count: usize,
    marked: usize,
}
