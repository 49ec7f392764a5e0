// Code with many inlined calls: generics, closures and iterators.
use std::collections::{BTreeMap, HashMap};

fn main() {
    let mut words: Vec<String> = std::env::args().collect();
    let mut ordered = BTreeMap::new();
    let mut by_length: HashMap<usize, Vec<usize>> = HashMap::new();

    words.sort_by_key(|word| word.len());
    for (index, word) in words.iter().enumerate() {
        *ordered.entry(word.to_uppercase()).or_insert(0) += 1;
        by_length.entry(word.len()).or_default().push(index);
    }
    let total: usize = by_length.values().flatten().map(|index| index * index).sum();
    println!("{} {total}", ordered.len());
}
