//! A crate from a registry: a pool of threads, into which its users' closures are inlined.
use std::sync::{mpsc, Arc, Mutex};

#[inline(never)]
pub fn checksum(bytes: &[u8]) -> u64 {
    bytes.iter().fold(7, |sum, byte| (sum * 31 + *byte as u64) % (bytes.len() as u64 + 1000003))
}

pub fn map<F: Fn(u64) -> u64 + Send + Sync + 'static>(jobs: u64, work: F) -> u64 {
    let (sender, receiver) = mpsc::channel();
    let shared = Arc::new((Mutex::new(receiver), work));
    (0..jobs).for_each(|job| sender.send(job).unwrap());
    drop(sender);
    let threads: Vec<_> = (0..3)
        .map(|_| {
            let shared = shared.clone();
            std::thread::spawn(move || {
                let mut sum = 0;
                loop {
                    let job = shared.0.lock().unwrap().recv();
                    match job {
                        Ok(job) => sum ^= (shared.1)(job),
                        Err(_) => return sum,
                    }
                }
            })
        })
        .collect();
    threads.into_iter().fold(0, |sum, thread| sum ^ thread.join().unwrap())
}
