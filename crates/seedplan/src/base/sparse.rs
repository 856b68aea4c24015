//! Rows of uneven length in one allocation: the compressed sparse row layout.

use std::ops::{Index, Range};

/// A list of lists. Memory: the items, and 8 bytes a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl<T> Rows<T> {
    /// Appends a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.items.extend(row);
        self.starts.push(self.items.len());
    }

    /// Gives back the room that growing left over.
    pub fn shrink_to_fit(&mut self) {
        self.items.shrink_to_fit();
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items of every row, end to end.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Where a row lies in [`Self::items`].
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// The rows, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        self.starts.windows(2).map(|ends| &self.items[ends[0]..ends[1]])
    }
}

impl<T: Copy + Default> Rows<T> {
    /// Sorts `(row, item)` pairs into `rows` rows in two passes, keeping their order within a row.
    pub fn grouped(rows: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // Counting two places ahead leaves each row's start in place once the row before it is filled.
        let mut starts = vec![0; rows + 2];
        pairs.clone().for_each(|(row, _)| starts[row + 2] += 1);
        for row in 2..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut items = vec![T::default(); starts[rows + 1]];
        pairs.for_each(|(row, item)| {
            items[starts[row + 1]] = item;
            starts[row + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }
}

impl Rows<u32> {
    /// For each of `columns` columns, the rows that list it, ascending.
    pub fn transposed(&self, columns: usize) -> Self {
        let pairs = (0..self.len()).flat_map(|row| self[row].iter().map(move |&column| (column as usize, row as u32)));
        Self::grouped(columns, pairs)
    }
}

impl<T> Index<usize> for Rows<T> {
    type Output = [T];

    fn index(&self, row: usize) -> &[T] {
        &self.items[self.span(row)]
    }
}

impl<T, R: IntoIterator<Item = T>> FromIterator<R> for Rows<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut all = Self::default();
        rows.into_iter().for_each(|row| all.push(row));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_keeps_empty_rows_and_columns() {
        let rows: Rows<u32> = [vec![0, 2], vec![], vec![2]].into_iter().collect();
        let columns = rows.transposed(4);
        assert_eq!(columns.iter().collect::<Vec<_>>(), [&[0][..], &[], &[0, 2], &[]]);
        assert_eq!(columns.transposed(3), rows);
    }
}
