//! The one way that work is spread over threads.
//!
//! Threads live for one call. No pool outlasts it, so a forked child starts clean.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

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

/// Which threads do the work.
#[derive(Clone, Copy)]
pub struct Threads {
    /// Default: all cores.
    pub count: Option<usize>,
    /// Whether only the calling thread may ask the iterator for the next task.
    pub only_caller_cuts: bool,
}

impl From<Option<usize>> for Threads {
    fn from(count: Option<usize>) -> Self {
        Self { count, only_caller_cuts: false }
    }
}

struct Queue<T, R> {
    /// The weight and, once it is done, the result of each task under way.
    slots: VecDeque<(usize, Option<R>)>,
    /// Tasks that the caller has cut for the others, each with its index.
    waiting: VecDeque<(usize, T)>,
    delivered: usize,
    weight: usize,
    exhausted: bool,
    stopped: bool,
    sleepers: usize,
}

struct Shared<I: Iterator, R> {
    tasks: Mutex<I>,
    queue: Mutex<Queue<I::Item, R>>,
    changed: Condvar,
    window: usize,
}

type Locked<'a, T, R> = MutexGuard<'a, Queue<T, R>>;

impl<I: Iterator, R> Shared<I, R> {
    fn new(tasks: I, window: usize) -> Self {
        let queue = Queue {
            slots: VecDeque::new(),
            waiting: VecDeque::new(),
            delivered: 0,
            weight: 0,
            exhausted: false,
            stopped: false,
            sleepers: 0,
        };
        Self { tasks: Mutex::new(tasks), queue: Mutex::new(queue), changed: Condvar::new(), window }
    }

    fn has_room(&self, queue: &Queue<I::Item, R>) -> bool {
        !queue.exhausted && queue.slots.len() < self.window && queue.weight < BUDGET
    }

    fn wait(&self, mut queue: Locked<I::Item, R>) {
        queue.sleepers += 1;
        queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        queue.sleepers -= 1;
    }

    fn update(&self, change: impl FnOnce(&mut Queue<I::Item, R>)) {
        let mut queue = lock(&self.queue);
        change(&mut queue);
        if queue.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    /// The next task and its index, if there is one and room for it.
    fn cut(&self, weigh: &impl Fn(&I::Item) -> usize) -> Option<(usize, I::Item)> {
        let mut tasks = lock(&self.tasks);
        if !self.has_room(&lock(&self.queue)) {
            return None;
        }
        let Some(task) = tasks.next() else {
            self.update(|queue| queue.exhausted = true);
            return None;
        };
        let weight = weigh(&task);
        let mut queue = lock(&self.queue);
        queue.slots.push_back((weight, None));
        queue.weight += weight;
        Some((queue.delivered + queue.slots.len() - 1, task))
    }

    fn work_on(&self, task: Option<(usize, I::Item)>, work: &impl Fn(usize, I::Item) -> R) {
        if let Some((index, task)) = task {
            let result = work(index, task);
            self.update(|queue| queue.slots[index - queue.delivered].1 = Some(result));
        }
    }

    /// Takes the next result in order, if it is done.
    fn next_result(&self, queue: &mut Queue<I::Item, R>) -> Option<R> {
        let result = queue.slots.front_mut()?.1.take()?;
        queue.weight -= queue.slots.pop_front().map_or(0, |(weight, _)| weight);
        queue.delivered += 1;
        if queue.sleepers > 0 {
            self.changed.notify_all();
        }
        Some(result)
    }
}

/// Stops the other threads when one leaves early, by an error or a panic.
struct StopOthers<'a, I: Iterator, R> {
    shared: &'a Shared<I, R>,
    always: bool,
}

impl<I: Iterator, R> Drop for StopOthers<'_, I, R> {
    fn drop(&mut self) {
        if self.always || thread::panicking() {
            self.shared.update(|queue| queue.stopped = true);
        }
    }
}

/// Runs `work` on each task and its index, in parallel, and hands the results to `sink` in the
/// tasks' order on the calling thread. Tasks start in order, and each one that starts is finished.
/// `weigh` gives the bytes that a task holds, which bounds how far work runs ahead of `sink`.
pub fn ordered<T: Send, R: Send>(
    threads: impl Into<Threads>,
    tasks: impl Iterator<Item = T> + Send,
    weigh: impl Fn(&T) -> usize + Sync,
    work: impl Fn(usize, T) -> R + Sync,
    mut sink: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let Threads { count, only_caller_cuts } = threads.into();
    let mut tasks = tasks.fuse().peekable();
    let first = tasks.next();
    let is_alone = count == Some(1) || tasks.peek().is_none() || thread_count(count) == 1;
    let tasks = first.into_iter().chain(tasks);
    if is_alone {
        return tasks.enumerate().try_for_each(|(index, task)| sink(work(index, task)));
    }
    let count = thread_count(count);
    let shared = Shared::new(tasks, (8 * count).min(MOST_UNDER_WAY));
    let help = || {
        let _guard = StopOthers { shared: &shared, always: false };
        loop {
            let mut queue = lock(&shared.queue);
            if queue.stopped || (queue.exhausted && queue.waiting.is_empty()) {
                return;
            } else if let waiting @ Some(_) = queue.waiting.pop_front() {
                drop(queue);
                shared.work_on(waiting, &work);
            } else if !only_caller_cuts && shared.has_room(&queue) {
                drop(queue);
                shared.work_on(shared.cut(&weigh), &work);
            } else {
                shared.wait(queue);
            }
        }
    };
    thread::scope(|scope| {
        let _guard = StopOthers { shared: &shared, always: true };
        for _ in 1..count {
            // If the system refuses a thread, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, help);
        }
        loop {
            let mut queue = lock(&shared.queue);
            if let Some(result) = shared.next_result(&mut queue) {
                drop(queue);
                sink(result)?;
            } else if queue.stopped || (queue.exhausted && queue.slots.is_empty()) {
                return Ok(());
            } else if shared.has_room(&queue) {
                drop(queue);
                match shared.cut(&weigh) {
                    task if only_caller_cuts => shared.update(|queue| queue.waiting.extend(task)),
                    task => shared.work_on(task, &work),
                }
            } else if let waiting @ Some(_) = queue.waiting.pop_front() {
                drop(queue);
                shared.work_on(waiting, &work);
            } else {
                shared.wait(queue);
            }
        }
    })
}

/// How long a task waits for its turn before it goes to sleep.
const MOST_SPINNING: Duration = Duration::from_micros(250);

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
        if ours() {
            return;
        }
        // The task before is mostly about to finish, sooner than a sleeping thread would wake. But
        // this thread must not yield meanwhile: on a busy machine, each yield gives another process
        // a whole time slice, while a thread that sleeps gets the processor back when it is woken.
        let start = Instant::now();
        while start.elapsed() < MOST_SPINNING {
            if ours() {
                return;
            }
            std::hint::spin_loop();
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
    fn the_caller_alone_cuts_if_it_must() {
        let caller = thread::current().id();
        let tasks = (0..500usize).inspect(|_| assert_eq!(thread::current().id(), caller));
        let mut seen = Vec::new();
        let sink = |n| {
            seen.push(n);
            Ok(())
        };
        ordered(Threads { count: Some(3), only_caller_cuts: true }, tasks, |_| 0, |_, n| n, sink)
            .unwrap();
        assert!(seen.into_iter().eq(0..500));
    }

    #[test]
    fn nobody_waits_for_ever_for_a_task_that_panicked_or_a_caller_that_left() {
        for only_caller_cuts in [false, true] {
            let run = |panics_at: usize, fails_at: usize| {
                let turns = Turns::default();
                let work = |index, n: usize| {
                    let turn = turns.of(index);
                    assert_ne!(n, panics_at, "this task is meant to panic");
                    turn.wait();
                    n
                };
                let sink = |n| if n == fails_at { Err(Error::corrupt("stop")) } else { Ok(()) };
                ordered(Threads { count: Some(4), only_caller_cuts }, 0..200, |_| 0, work, sink)
            };
            assert!(std::panic::catch_unwind(|| run(50, 200)).is_err());
            assert!(run(200, 50).is_err());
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
