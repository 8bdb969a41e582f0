//! What the C library leaves to every executable and library to have a copy of.

use crate::stubs::Argument;
use crate::{os, tls, unit};

pub enum Supply {
    Handle,
    Address(usize),
    /// A routine that passes the handle on to another.
    Forwarder(Argument, usize),
}

pub fn supply(name: &[u8]) -> Option<Supply> {
    let forward = |argument, routine: *const ()| Supply::Forwarder(argument, routine as usize);
    Some(match name {
        b"__dso_handle" => Supply::Handle,
        b"__tls_get_addr" => Supply::Address(tls::address as *const () as usize),
        b"__stack_chk_fail_local" => Supply::Address(os::__stack_chk_fail as *const () as usize),
        b"atexit" => forward(Argument::ThirdAfterZero, os::__cxa_atexit as _),
        b"at_quick_exit" => forward(Argument::Second, os::__cxa_at_quick_exit as _),
        b"pthread_atfork" => forward(Argument::Fourth, os::__register_atfork as _),
        b"__cxa_thread_atexit" | b"__cxa_thread_atexit_impl" => forward(Argument::Third, unit::at_thread_exit as _),
        _ => return None,
    })
}
