//! Puts reports in the order of their family tree.

use foldhash::HashMap;

use super::Report;
use crate::key::SessionKey;

/// The position of each report's parent, if that is among them.
pub fn parents<'a>(reports: impl Iterator<Item = &'a Report> + Clone) -> Vec<Option<usize>> {
    let positions: HashMap<_, _> = reports.clone().enumerate().map(|(at, report)| (report.key(), at)).collect();
    let find = |key: &SessionKey| positions.get(&**key).or_else(|| positions.get(&*key.without_cron_run())).copied();
    reports.map(|report| find(report.about()?.parent.as_ref()?)).collect()
}

/// Each item is followed by its descendants, oldest first. Those without a parent keep their order.
pub fn in_tree_order<T>(items: Vec<T>, report_of: impl Fn(&T) -> &Report) -> Vec<T> {
    let (mut children, mut roots) = (vec![Vec::new(); items.len()], Vec::new());
    for (position, parent) in parents(items.iter().map(&report_of)).into_iter().enumerate() {
        parent.map_or(&mut roots, |parent| &mut children[parent]).push(position);
    }
    for siblings in &mut children {
        siblings.sort_by_key(|child| report_of(&items[*child]).about().and_then(|about| about.started_at));
    }
    // Damaged records can make a circle of parents, which no root leads to.
    let mut to_visit: Vec<_> = roots.into_iter().chain(0..items.len()).rev().collect();
    let (mut items, mut ordered): (Vec<_>, Vec<_>) = (items.into_iter().map(Some).collect(), Vec::new());
    while let Some(position) = to_visit.pop() {
        if let Some(item) = items[position].take() {
            ordered.push(item);
            to_visit.extend(children[position].iter().rev());
        }
    }
    ordered
}
