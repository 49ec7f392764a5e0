//! Nearly all the time is in the standard library and in the pool's crate, called by index_words.
use std::collections::HashMap;

#[cfg_attr(inlined, inline(always))]
#[cfg_attr(not(inlined), inline(never))]
fn index_words(job: u64) -> u64 {
    let mut index = HashMap::new();
    for i in 0..10000 {
        let word = format!("word {} of job {}", i, job);
        index.insert(thread_pool::checksum(word.as_bytes()), word);
    }
    index.len() as u64
}

fn main() {
    println!("{}", thread_pool::map(40, |job| index_words(job) + 1));
}
