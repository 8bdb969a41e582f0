//! The IR. This crate is a private part of coldcast and has no stable interface.
