//! The one way that work is spread over threads.
//!
//! Threads live for one call. No pool outlasts it, so a forked child starts clean.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::base::error::Result;

/// Input bytes that may be under way at once. Decoding can make them eight times larger.
const BUDGET: usize = 20 << 20;

/// Locks a mutex even if another thread panicked with it, since that panic ends the call anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn thread_count(wanted: Option<usize>) -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    wanted.filter(|&count| count > 0).unwrap_or_else(|| *CORES).min(MOST_UNDER_WAY)
}

/// Each task under way may hold a file open.
const MOST_UNDER_WAY: usize = 96;

struct Queue<R> {
    /// The weight and, once it is done, the result of each task under way.
    slots: VecDeque<(usize, Option<R>)>,
    delivered: usize,
    weight: usize,
    exhausted: bool,
    stopped: bool,
    sleepers: usize,
}

struct Shared<I, R> {
    tasks: Mutex<I>,
    queue: Mutex<Queue<R>>,
    changed: Condvar,
    window: usize,
}

impl<I: Iterator, R> Shared<I, R> {
    fn has_room(&self, queue: &Queue<R>) -> bool {
        !queue.exhausted && queue.slots.len() < self.window && queue.weight < BUDGET
    }

    fn wait<'a>(&self, mut queue: MutexGuard<'a, Queue<R>>) -> MutexGuard<'a, Queue<R>> {
        queue.sleepers += 1;
        queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        queue.sleepers -= 1;
        queue
    }

    fn update(&self, change: impl FnOnce(&mut Queue<R>)) {
        let mut queue = lock(&self.queue);
        change(&mut queue);
        if queue.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    fn work_once(&self, weigh: &impl Fn(&I::Item) -> usize, work: &impl Fn(usize, I::Item) -> R) {
        let mut tasks = lock(&self.tasks);
        if !self.has_room(&lock(&self.queue)) {
            return;
        }
        let Some(task) = tasks.next() else { return self.update(|queue| queue.exhausted = true) };
        let (weight, mut queue) = (weigh(&task), lock(&self.queue));
        let index = queue.delivered + queue.slots.len();
        queue.slots.push_back((weight, None));
        queue.weight += weight;
        drop((queue, tasks));
        let result = work(index, task);
        self.update(|queue| queue.slots[index - queue.delivered].1 = Some(result));
    }
}

/// Stops the other threads when one leaves early, by an error or a panic.
struct StopOthers<'a, I: Iterator, R>(&'a Shared<I, R>, bool);

impl<I: Iterator, R> Drop for StopOthers<'_, I, R> {
    fn drop(&mut self) {
        if self.1 || thread::panicking() {
            self.0.update(|queue| queue.stopped = true);
        }
    }
}

/// Runs `work` on each task and its index, in parallel, and hands the results to `sink` in the
/// tasks' order on the calling thread. Tasks start in order, and each one that starts is finished.
/// `weigh` gives the bytes that a task holds, which bounds how far work runs ahead of `sink`.
pub fn ordered<T: Send, R: Send>(
    threads: Option<usize>,
    tasks: impl Iterator<Item = T> + Send,
    weigh: impl Fn(&T) -> usize + Sync,
    work: impl Fn(usize, T) -> R + Sync,
    mut sink: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let mut tasks = tasks.fuse().peekable();
    let first = tasks.next();
    let alone = threads == Some(1) || tasks.peek().is_none() || thread_count(threads) == 1;
    let tasks = first.into_iter().chain(tasks);
    if alone {
        return tasks.enumerate().try_for_each(|(index, task)| sink(work(index, task)));
    }
    let threads = thread_count(threads);
    let queue = Queue {
        slots: VecDeque::new(),
        delivered: 0,
        weight: 0,
        exhausted: false,
        stopped: false,
        sleepers: 0,
    };
    let window = (8 * threads).min(MOST_UNDER_WAY);
    let shared = Shared {
        tasks: Mutex::new(tasks),
        queue: Mutex::new(queue),
        changed: Condvar::new(),
        window,
    };
    let help = || {
        let _guard = StopOthers(&shared, false);
        loop {
            let queue = lock(&shared.queue);
            if queue.stopped || queue.exhausted {
                return;
            } else if shared.has_room(&queue) {
                drop(queue);
                shared.work_once(&weigh, &work);
            } else {
                drop(shared.wait(queue));
            }
        }
    };
    thread::scope(|scope| {
        let _guard = StopOthers(&shared, true);
        for _ in 1..threads {
            // If the system refuses a thread, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, help);
        }
        loop {
            let mut queue = lock(&shared.queue);
            if let Some(result) = queue.slots.front_mut().and_then(|(_, result)| result.take()) {
                drop(queue);
                shared.update(|queue| {
                    queue.weight -= queue.slots.pop_front().map_or(0, |(weight, _)| weight);
                    queue.delivered += 1;
                });
                sink(result)?;
            } else if queue.stopped || (queue.exhausted && queue.slots.is_empty()) {
                return Ok(());
            } else if shared.has_room(&queue) {
                drop(queue);
                shared.work_once(&weigh, &work);
            } else {
                drop(shared.wait(queue));
            }
        }
    })
}

/// Lets the tasks of one [`ordered`] run take a step one after the other, each on its own thread.
#[derive(Default)]
pub struct Turns {
    current: AtomicUsize,
    sleepers: Mutex<usize>,
    turned: Condvar,
}

/// A task's place in the line. Dropping it passes the turn on, even in a panic.
pub struct Turn<'a>(&'a Turns, usize);

impl Turns {
    /// Every task must ask for its turn.
    pub fn of(&self, index: usize) -> Turn<'_> {
        Turn(self, index)
    }
}

impl Turn<'_> {
    pub fn wait(&self) {
        let ours = || self.0.current.load(Ordering::Acquire) == self.1;
        // The task before is about to finish, far sooner than a sleeping thread wakes.
        for _ in 0..200 {
            if ours() {
                return;
            }
            thread::yield_now();
        }
        let mut sleepers = lock(&self.0.sleepers);
        *sleepers += 1;
        let waited = self.0.turned.wait_while(sleepers, |_| !ours());
        *waited.unwrap_or_else(PoisonError::into_inner) -= 1;
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.wait();
        let sleepers = lock(&self.0.sleepers);
        self.0.current.store(self.1 + 1, Ordering::Release);
        if *sleepers > 0 {
            self.0.turned.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_arrive_in_order_for_any_thread_count() {
        for threads in [1, 2, 7] {
            let mut seen = Vec::new();
            let sink = |square| {
                seen.push(square);
                Ok(())
            };
            ordered(Some(threads), 0..2000usize, |_| BUDGET / 3, |_, n| n * n, sink).unwrap();
            assert!(seen.into_iter().eq((0..2000).map(|n| n * n)));
        }
    }

    #[test]
    fn an_error_stops_endless_work() {
        let sink = |n| if n == 50 { Err(Error::corrupt("stop")) } else { Ok(()) };
        assert_eq!(
            ordered(Some(4), 0.., |_| 0, |_, n: u64| n, sink).unwrap_err().message(),
            "stop"
        );
    }
}
