//! Names are interned once. Everything after reading works on typed indices.

use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::sparse::Rows;

/// A position in a list, typed by what the list holds.
pub trait Id: Copy {
    /// The id at a position.
    fn at(index: usize) -> Self;
    /// The position.
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl Id for $name {
            #[inline]
            fn at(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A test: what a user launches.
    TestId,
    /// A point: one thing to cover.
    PointId,
    /// A kind of point, such as `line` or `toggle`.
    KindId,
    /// A run: one execution of a test.
    RunId,
    /// A cycle: one regression or CI build.
    CycleId,
    /// A build: one set of declared points.
    BuildId
}

impl Id for u32 {
    #[inline]
    fn at(index: usize) -> Self {
        index as u32
    }

    #[inline]
    fn index(self) -> usize {
        self as usize
    }
}

/// Distinct names in order of first appearance. Memory: the text, and about 30 bytes a name.
#[derive(Clone, Debug)]
pub struct Names<I> {
    text: String,
    starts: Vec<usize>,
    /// Each name's key and id.
    table: HashTable<(u64, u32)>,
    hasher: RandomState,
    id: PhantomData<I>,
}

/// A name of up to this many bytes is its own key, so finding it needs no look at the text.
const SHORT: usize = 7;

impl<I> Default for Names<I> {
    fn default() -> Self {
        let (text, table, hasher) = Default::default();
        Self { text, starts: vec![0], table, hasher, id: PhantomData }
    }
}

impl<I: Id> Names<I> {
    /// The id of a name, which is added if it is new.
    pub fn intern(&mut self, name: &str) -> I {
        let key = self.key(name.as_bytes());
        self.find_keyed(name.as_bytes(), key).unwrap_or_else(|| {
            let (id, hasher) = (self.len(), &self.hasher);
            self.table.insert_unique(hasher.hash_one(key), (key, id as u32), |(key, _)| hasher.hash_one(key));
            self.text.push_str(name);
            self.starts.push(self.text.len());
            I::at(id)
        })
    }

    /// The id of a name, if it is known.
    pub fn find(&self, name: &str) -> Option<I> {
        self.find_keyed(name.as_bytes(), self.key(name.as_bytes()))
    }

    /// [`Self::find`] for many names. Short loops of independent reads let their cache misses overlap.
    pub(crate) fn find_all(&self, names: &Rows<u8>) -> Vec<Option<I>> {
        let keys: Vec<u64> = names.iter().map(|name| self.key(name)).collect();
        let guess =
            |&key: &u64| self.table.find(self.hasher.hash_one(key), |entry| entry.0 == key).map(|entry| entry.1);
        let guesses: Vec<_> = keys.iter().map(guess).collect();
        let long = |&(name, _): &(&[u8], _)| name.len() > SHORT;
        let starts =
            names.iter().zip(&guesses).filter(long).filter_map(|(_, &guess)| Some(self.starts[guess?.index()]));
        let starts: Vec<usize> = starts.collect();
        // This only brings the text of the guesses into the cache.
        std::hint::black_box(starts.iter().fold(0, |bits, &start| bits ^ self.text.as_bytes()[start]));
        let confirm = |((name, key), guess): ((&[u8], u64), Option<u32>)| match self.has_name(guess?, name) {
            true => guess.map(|id| I::at(id.index())),
            false => self.find_keyed(name, key),
        };
        names.iter().zip(keys).zip(guesses).map(confirm).collect()
    }

    #[inline]
    fn key(&self, name: &[u8]) -> u64 {
        match name.len() {
            0..=SHORT => name.iter().fold(1, |key, &byte| key << 8 | u64::from(byte)),
            _ => self.hasher.hash_one(name) | 1 << 63,
        }
    }

    /// Whether an id, whose key is that of `name`, has that very name.
    #[inline]
    fn has_name(&self, id: u32, name: &[u8]) -> bool {
        name.len() <= SHORT || self[I::at(id.index())].as_bytes() == name
    }

    #[inline]
    fn find_keyed(&self, name: &[u8], key: u64) -> Option<I> {
        let entry =
            self.table.find(self.hasher.hash_one(key), |entry| entry.0 == key && self.has_name(entry.1, name))?;
        Some(I::at(entry.1.index()))
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there is no name.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every id, ascending.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = I> + Clone + use<I> {
        (0..self.len()).map(I::at)
    }

    /// Every id with its name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (I, &str)> {
        self.ids().map(|id| (id, &self[id]))
    }
}

impl<I: Id> Index<I> for Names<I> {
    type Output = str;

    #[inline]
    fn index(&self, id: I) -> &str {
        &self.text[self.starts[id.index()]..self.starts[id.index() + 1]]
    }
}

/// A sort key that puts `seed2` before `seed10`.
pub fn natural_key(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len() + 4);
    for part in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if part[0].is_ascii_digit() {
            key.extend([b'0', part.len().min(255) as u8]);
        }
        key.extend(part);
    }
    key
}
