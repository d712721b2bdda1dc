//! Lays out a table for the width of the screen.

use console::{Alignment, measure_text_width, pad_str, truncate_str};

const GAP: &str = "  ";

pub struct Column {
    pub heading: &'static str,
    pub cells: Vec<String>,
    pub alignment: Alignment,
    pub width: usize,
}

impl Column {
    /// As wide as its widest cell, and with no width if all are empty.
    pub fn new(heading: &'static str, alignment: Alignment, cells: impl Iterator<Item = String>) -> Self {
        let cells: Vec<_> = cells.collect();
        let widest = cells.iter().map(|cell| measure_text_width(cell)).max().filter(|widest| *widest > 0);
        Self { heading, cells, alignment, width: widest.map_or(0, |widest| widest.max(heading.len())) }
    }
}

pub fn width(columns: &[Column]) -> usize {
    let shown = columns.iter().filter(|column| column.width > 0);
    shown.map(|column| column.width + GAP.len()).sum::<usize>().saturating_sub(GAP.len())
}

/// Narrows one column, but not below `least`, until all fit in `room`.
pub fn narrow(columns: &mut [Column], heading: &str, least: usize, room: usize) {
    let excess = width(columns).saturating_sub(room);
    for column in columns.iter_mut().filter(|column| column.heading == heading) {
        // With a `least` of 0, the column is shown whole or not at all.
        let wanted = if least == 0 && excess > 0 { 0 } else { column.width.saturating_sub(excess) };
        column.width = wanted.max(least.min(column.width));
    }
}

/// The headings if `row` is `None`.
pub fn line(columns: &[Column], row: Option<usize>) -> String {
    let cell = |column: &Column| {
        let text = row.map_or(column.heading, |row| &column.cells[row]);
        pad_str(&cut(text, column.width), column.width, column.alignment, None).into_owned()
    };
    columns.iter().filter(|column| column.width > 0).map(cell).collect::<Vec<_>>().join(GAP).trim_end().into()
}

pub fn cut(text: &str, width: usize) -> String {
    if measure_text_width(text) <= width { text.into() } else { truncate_str(text, width, "…").into_owned() }
}
