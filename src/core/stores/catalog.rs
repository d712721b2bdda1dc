//! Searches a JSON store. The host rewrites such a file often, so each index is built only when it is needed.

use std::cell::OnceCell;
use std::hash::Hash;

use foldhash::HashMap;

use super::Search;
use crate::disk::Haystack;
use crate::facts::Listing;
use crate::key::{RunId, SessionKey};

type Index<Name> = OnceCell<HashMap<Name, Vec<usize>>>;

pub struct Catalog<T> {
    entries: Vec<(Listing, T)>,
    by_key: Index<SessionKey>,
    by_parent: Index<SessionKey>,
    by_run: Index<RunId>,
    by_text: OnceCell<Haystack<usize>>,
}

impl<T> Catalog<T> {
    pub fn new(entries: Vec<(Listing, T)>) -> Self {
        Self { entries, by_key: Index::new(), by_parent: Index::new(), by_run: Index::new(), by_text: OnceCell::new() }
    }

    pub fn find(&self, search: &Search) -> impl Iterator<Item = &T> {
        self.positions(search).into_iter().map(|position| &self.entries[position].1)
    }

    pub fn listings(&self, search: &Search) -> Vec<Listing> {
        self.positions(search).into_iter().map(|position| self.entries[position].0.clone()).collect()
    }

    /// In the order of the entries.
    fn positions(&self, search: &Search) -> Vec<usize> {
        let mut positions = match search {
            Search::Key(key) => self.look_up(&self.by_key, key, |listing| [&listing.key]),
            Search::ChildrenOf(parent) => self.look_up(&self.by_parent, parent, |listing| &listing.parent),
            Search::Run(id) => self.look_up(&self.by_run, id, |listing| listing.runs.iter().map(|(id, _)| id)),
            Search::Text(text) => {
                let folded = || self.each(names_of).map(|(name, position)| (name.to_lowercase(), position));
                self.by_text.get_or_init(|| Haystack::new(folded())).containing(text).copied().collect()
            }
            Search::All => (0..self.entries.len()).collect(),
        };
        positions.dedup();
        positions
    }

    fn look_up<'a, Name: Clone + Eq + Hash + 'a, Names: IntoIterator<Item = &'a Name>>(
        &'a self,
        index: &Index<Name>,
        wanted: &Name,
        names: impl Fn(&'a Listing) -> Names,
    ) -> Vec<usize> {
        let build = || {
            let mut index = HashMap::<Name, Vec<usize>>::default();
            self.each(names).for_each(|(name, position)| index.entry(name.clone()).or_default().push(position));
            index
        };
        index.get_or_init(build).get(wanted).cloned().unwrap_or_default()
    }

    fn each<'a, Names: IntoIterator>(
        &'a self,
        names: impl Fn(&'a Listing) -> Names,
    ) -> impl Iterator<Item = (Names::Item, usize)> {
        let positioned = self.entries.iter().enumerate();
        positioned
            .flat_map(move |(position, (listing, _))| names(listing).into_iter().map(move |name| (name, position)))
    }
}

fn names_of(listing: &Listing) -> impl Iterator<Item = &str> {
    [&*listing.key].into_iter().chain(listing.label.as_deref()).chain(listing.runs.iter().map(|(id, _)| &**id))
}
