//! The lines that draw a tree to the left of its sessions' names.

use std::collections::BTreeMap;

use sessions_wait_core::report::{Report, family};

#[derive(Clone, Default)]
pub struct Branch {
    /// Before the session's name.
    pub own: String,
    /// Before any further lines about the session.
    pub below: String,
}

/// One for each report, and all empty unless `as_tree`. The reports must then be in the order of their tree.
pub fn of(reports: &[&Report], as_tree: bool) -> Vec<Branch> {
    if !as_tree {
        return vec![Branch::default(); reports.len()];
    }
    let parents = family::parents(reports.iter().copied());
    let parent_of = |child: usize| parents[child].filter(|parent| *parent < child);
    let last_children: BTreeMap<_, _> =
        (0..reports.len()).filter_map(|child| Some((parent_of(child)?, child))).collect();
    let (mut branches, mut trunks) = (Vec::new(), Vec::<String>::new());
    for position in 0..reports.len() {
        let (own, trunk) = match parent_of(position) {
            None => (String::new(), String::new()),
            Some(parent) if last_children[&parent] == position => {
                (format!("{}└ ", trunks[parent]), format!("{}  ", trunks[parent]))
            }
            Some(parent) => (format!("{}├ ", trunks[parent]), format!("{}│ ", trunks[parent])),
        };
        let below = format!("{trunk}{}", if last_children.contains_key(&position) { "│ " } else { "  " });
        branches.push(Branch { own, below });
        trunks.push(trunk);
    }
    branches
}
