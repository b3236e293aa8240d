//! A few threads that share one list of work.

use std::num::NonZeroUsize;
use std::sync::{Mutex, mpsc};

/// Gives the results in the order in which they came, each shown to `done` as it does.
pub fn in_parallel<I, R>(
    items: I,
    jobs: NonZeroUsize,
    work: impl Fn(I::Item) -> R + Sync,
    done: impl FnMut(&R),
) -> Vec<R>
where
    I: IntoIterator<IntoIter: Send>,
    R: Send,
{
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().ok()?.next();
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, jobs.get()) {
            let (next, work) = (&next, &work);
            scope.spawn(move || while next().is_some_and(|item| sender.send(work(item)).is_ok()) {});
        }
        receiver.into_iter().inspect(done).collect()
    })
}
