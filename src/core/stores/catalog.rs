//! Searches a JSON store. The host rewrites such a file often, so each index is built only when it is needed.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Search;
use crate::facts::Listing;
use crate::key::SessionKey;

type Index = OnceCell<HashMap<SessionKey, Vec<usize>>>;

pub struct Catalog<T> {
    entries: Vec<(Listing, T)>,
    by_key: Index,
    by_parent: Index,
}

impl<T> Catalog<T> {
    pub fn new(entries: Vec<(Listing, T)>) -> Self {
        Self { entries, by_key: Index::new(), by_parent: Index::new() }
    }

    pub fn find(&self, search: &Search) -> impl Iterator<Item = &T> {
        self.matching(search).into_iter().map(|(_, entry)| entry)
    }

    pub fn listings(&self, search: &Search) -> Vec<Listing> {
        self.matching(search).into_iter().map(|(listing, _)| listing.clone()).collect()
    }

    /// In the order of the entries.
    fn matching(&self, search: &Search) -> Vec<&(Listing, T)> {
        let each = |fits: &dyn Fn(&Listing) -> bool| self.entries.iter().filter(|(listing, _)| fits(listing)).collect();
        match search {
            Search::Key(key) => self.look_up(&self.by_key, key, |listing| Some(&listing.key)),
            Search::ChildrenOf(parent, since) => {
                let mut children = self.look_up(&self.by_parent, parent, |listing| listing.parent.as_ref());
                children.retain(|(child, _)| child.is_open || Some(child.active_at) >= *since);
                children
            }
            Search::Prefix(prefix) => each(&|listing| listing.key.starts_with(prefix)),
            Search::Run(id) => each(&|listing| listing.runs.iter().any(|(known, _)| known == id)),
            Search::Recent(since) => each(&|listing| listing.active_at >= *since),
            Search::All => self.entries.iter().collect(),
            Search::Archived(_) | Search::Prompted(_) => Vec::new(),
        }
    }

    fn look_up(
        &self,
        index: &Index,
        wanted: &SessionKey,
        key_of: fn(&Listing) -> Option<&SessionKey>,
    ) -> Vec<&(Listing, T)> {
        let build = || {
            let mut index = HashMap::<SessionKey, Vec<usize>>::default();
            for (position, (listing, _)) in self.entries.iter().enumerate() {
                key_of(listing).inspect(|key| index.entry(SessionKey::clone(key)).or_default().push(position));
            }
            index
        };
        index.get_or_init(build).get(wanted).into_iter().flatten().map(|position| &self.entries[*position]).collect()
    }
}
