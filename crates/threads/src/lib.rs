//! The only place in the library that starts threads.
//!
//! Work is a list of items, usually functions. Each worker makes one scratch value and takes the next item until none
//! is left. Results come back in the items' order, so nothing downstream can tell how many threads there were.
//!
//! The calling thread is one of the workers, and the others are started on first use: one thread costs no system call.

mod pool;

use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::JoinHandle;

pub use self::pool::{Lease, Pool};

/// Starting a thread takes about as long as compiling this many bytes of input.
const BYTES_PER_THREAD: usize = 32 << 10;

/// An item is large if it is more than one of so many shares of a worker's part.
const SHARES_PER_WORKER: usize = 64;

/// As much as the main thread usually has, so that a recursion limit that is safe there is safe everywhere.
const STACK_BYTES: usize = 8 << 20;

/// A number of workers, the caller included.
pub struct Threads {
    count: usize,
    spreads: bool,
    /// The workers other than the caller. `None` if the system would not start them.
    pool: OnceLock<Option<rayon::ThreadPool>>,
}

impl Threads {
    /// The caller alone.
    pub fn one() -> Self {
        Self::exactly(NonZeroUsize::MIN)
    }

    pub fn exactly(count: NonZeroUsize) -> Self {
        Self { count: count.get(), spreads: false, pool: OnceLock::new() }
    }

    /// As many workers as an input of this size can keep busy, up to `jobs` or else the number of cores.
    pub fn for_input(jobs: Option<NonZeroUsize>, input_bytes: usize) -> Self {
        match NonZeroUsize::new(input_bytes / BYTES_PER_THREAD) {
            Some(useful) if useful.get() > 1 => {
                let allowed = jobs.or_else(|| std::thread::available_parallelism().ok());
                Self::exactly(useful.min(allowed.unwrap_or(NonZeroUsize::MIN)))
            }
            _ => Self::one(),
        }
    }

    /// Whether each new thread is sent to a core of its own. By default the system places them.
    pub fn spreading(self, on: bool) -> Self {
        Self { spreads: on, ..self }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Applies `work` to every item, and returns the results in the items' order.
    ///
    /// Items may be anything that an iterator yields: indices, `&mut Function`s, owned values. `scratch` is called
    /// once for each worker.
    pub fn map<I, S, R>(
        &self,
        items: I,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I::Item) -> R + Sync,
    ) -> Vec<R>
    where
        I: IntoIterator<IntoIter: Send>,
        R: Send,
    {
        let items = items.into_iter();
        let workers = self.count.min(items.size_hint().1.unwrap_or(usize::MAX));
        let pool = if workers > 1 { self.pool() } else { None };
        let Some(pool) = pool else {
            let mut scratch = scratch();
            return items.map(|item| work(&mut scratch, item)).collect();
        };
        share_out(pool, workers, items.enumerate(), scratch, work)
    }

    /// Like [`Self::map`], but starts with the items that are so large that, taken last, they would keep the others waiting.
    pub fn map_large_first<T: Send, S, R: Send>(
        &self,
        items: Vec<T>,
        size: impl Fn(&T) -> usize,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> R + Sync,
    ) -> Vec<R> {
        let workers = self.count.min(items.len());
        let Some(pool) = (if workers > 1 { self.pool() } else { None }) else { return self.map(items, scratch, work) };
        let least = items.iter().map(&size).sum::<usize>() / (workers * SHARES_PER_WORKER);
        let (mut large, small): (Vec<_>, Vec<_>) =
            items.into_iter().enumerate().partition(|(_, item)| size(item) > least);
        large.sort_by_key(|(_, item)| std::cmp::Reverse(size(item)));
        share_out(pool, workers, large.into_iter().chain(small), scratch, work)
    }

    fn pool(&self) -> Option<&rayon::ThreadPool> {
        let spawn = |worker: rayon::ThreadBuilder| {
            let number = worker.index();
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| worker.run())?;
            if self.spreads {
                spread(&thread, number);
            }
            Ok(())
        };
        let start = || rayon::ThreadPoolBuilder::new().num_threads(self.count - 1).spawn_handler(spawn).build().ok();
        self.pool.get_or_init(start).as_ref()
    }
}

/// Works through items that have their positions with them, and gives the results in the order of those.
fn share_out<T, S, R: Send>(
    pool: &rayon::ThreadPool,
    workers: usize,
    items: impl Iterator<Item = (usize, T)> + Send,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    let queue = Mutex::new(items);
    let finished = Mutex::new(Vec::new());
    let drain_queue = || {
        let mut scratch = scratch();
        let mut results: Vec<_> = std::iter::from_fn(|| lock(&queue).next())
            .map(|(position, item)| (position, work(&mut scratch, item)))
            .collect();
        lock(&finished).append(&mut results);
    };
    pool.in_place_scope(|scope| {
        for _ in 1..workers {
            scope.spawn(|_| drain_queue());
        }
        drain_queue();
    });

    let mut results = std::mem::take(&mut *lock(&finished));
    // Each worker's results are nearly in order, and the stable sort merges such runs.
    results.sort_by_key(|&(position, _)| position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Sends a new thread to another core, and leaves it free to move on from there. Linux often queues it behind its
/// creator instead, for several milliseconds, which is as long as a small module takes.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library cannot place a thread")]
fn spread(thread: &JoinHandle<()>, number: usize) {
    use std::os::unix::thread::JoinHandleExt;
    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: zero is an empty set, each set is as large as is said, and the handle keeps the thread's id valid.
    unsafe {
        let [mut allowed, mut one]: [libc::cpu_set_t; 2] = std::mem::zeroed();
        libc::sched_getaffinity(0, SIZE, &mut allowed);
        let own = libc::sched_getcpu().max(0) as usize;
        if let Some(core) =
            (own + 1..8 * SIZE).chain(0..own).filter(|&core| libc::CPU_ISSET(core, &allowed)).nth(number)
        {
            libc::CPU_SET(core, &mut one);
            for set in [one, allowed] {
                libc::pthread_setaffinity_np(thread.as_pthread_t() as libc::pthread_t, SIZE, &set);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn spread(_: &JoinHandle<()>, _: usize) {}

/// Locks, even after a panic: that reaches the caller anyway, so poison tells nothing more.
pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names a function on standard error if this thread panics while the value lives.
#[must_use = "the function is named only while this value lives"]
pub struct WorkingOn<'a>(pub &'a [u8]);

impl Drop for WorkingOn<'_> {
    #[inline]
    fn drop(&mut self) {
        if std::thread::panicking() {
            // A second panic would abort, so a closed standard error is ignored.
            let _ = writeln!(std::io::stderr(), "note: it happened in the function @{}", self.0.escape_ascii());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering};

    fn threads(count: usize) -> Threads {
        Threads::exactly(NonZeroUsize::new(count).unwrap())
    }

    #[test]
    fn results_keep_the_order_of_the_items() {
        let expected: Vec<_> = (0..10_000u64).map(|n| n * n).collect();
        for (count, spreads) in [(1, false), (2, false), (5, true)] {
            assert_eq!(threads(count).spreading(spreads).map(0..10_000u64, || (), |(), n| n * n), expected);
        }
    }

    #[test]
    fn a_large_item_starts_first_and_keeps_its_place() {
        let sizes: Vec<usize> = (0..1000).map(|position| if position == 990 { 500 } else { 1 }).collect();
        let first_items = Mutex::new(Vec::new());
        let work = |has_worked: &mut bool, size| {
            if !std::mem::replace(has_worked, true) {
                lock(&first_items).push(size);
            }
            size
        };
        assert_eq!(threads(2).map_large_first(sizes.clone(), |&size| size, || false, work), sizes);
        assert!(lock(&first_items).contains(&500));
    }

    #[test]
    fn each_worker_makes_one_scratch() {
        let made = AtomicUsize::new(0);
        let mut items = [0; 1000];
        threads(3).map(&mut items, || made.fetch_add(1, Ordering::Relaxed), |_, item| *item += 1);
        assert_eq!((made.into_inner(), items), (3, [1; 1000]));
    }

    #[test]
    fn small_jobs_start_no_thread() {
        assert_eq!(Threads::for_input(NonZeroUsize::new(8), 1000).count(), 1);
        assert_eq!(Threads::for_input(NonZeroUsize::new(8), 100 << 20).count(), 8);
        let threads = threads(4);
        threads.map([()], || (), |(), ()| ());
        assert!(threads.pool.get().is_none());
    }
}
