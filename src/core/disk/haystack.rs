//! Many names in one buffer, so that a search for part of one runs at the speed of memory.

/// No text holds this byte, so no match runs from one name into the next.
const BETWEEN_NAMES: u8 = 0xff;

pub struct Haystack<T> {
    bytes: Vec<u8>,
    /// Where each name ends, and what it stands for.
    items: Vec<(usize, T)>,
}

impl<T> Haystack<T> {
    pub fn new(names: impl Iterator<Item = (impl AsRef<str>, T)>) -> Self {
        let (mut bytes, mut items) = (Vec::new(), Vec::new());
        for (name, item) in names {
            bytes.extend_from_slice(name.as_ref().as_bytes());
            bytes.push(BETWEEN_NAMES);
            items.push((bytes.len(), item));
        }
        Self { bytes, items }
    }

    /// The items of the names that contain `text`, in order.
    pub fn containing(&self, text: &str) -> impl Iterator<Item = &T> {
        let (finder, mut from) = (memchr::memmem::Finder::new(text), 0);
        std::iter::from_fn(move || {
            let at = from + finder.find(&self.bytes[from..])?;
            let (end, item) = self.items.get(self.items.partition_point(|(end, _)| *end <= at))?;
            from = *end;
            Some(item)
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_what_a_search_of_each_name_would() {
        let names = ["ab", "", "ba", "abab", "é", "a\nb", "b"];
        let haystack = super::Haystack::new(names.iter().map(|name| (name, *name)));
        for text in ["", "a", "b", "ab", "ba", "bb", "é", "ÿ", "\n", "ababa"] {
            let expected: Vec<_> = names.iter().filter(|name| name.contains(text)).collect();
            assert_eq!(haystack.containing(text).collect::<Vec<_>>(), expected, "{text:?}");
        }
    }
}
