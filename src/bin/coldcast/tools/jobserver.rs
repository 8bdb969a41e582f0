//! How many threads a build system can spare.

use std::sync::LazyLock;

use jobserver::{Acquired, Client};

#[expect(unsafe_code, reason = "the jobserver is a pair of inherited file descriptors")]
// SAFETY: `connect` is called before this process opens any file, so no descriptor that the environment names is one of
// its own. The library checks that they are open, and are pipes.
static CLIENT: LazyLock<Option<Client>> = LazyLock::new(|| unsafe { Client::from_env_ext(true) }.client.ok());

/// Finds make's or cargo's jobserver, if there is one. This has to come first.
pub fn connect() {
    LazyLock::force(&CLIENT);
}

/// The right to run threads, which lasts until it is dropped.
pub struct Slots {
    pub count: usize,
    _tokens: Vec<Acquired>,
}

/// Takes the slots that are free now. With no jobserver, every core is.
pub fn take() -> Slots {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let Some(client) = &*CLIENT else { return Slots { count: cores, _tokens: Vec::new() } };
    let tokens: Vec<_> = (1..cores).map_while(|_| client.try_acquire().ok().flatten()).collect();
    Slots { count: 1 + tokens.len(), _tokens: tokens }
}
