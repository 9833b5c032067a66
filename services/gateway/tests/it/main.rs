//! The gateway as its callers see it, over real HTTP and gRPC.

mod accounts;
mod admin;
mod admission;
mod compatibility;
mod faults;
mod limits;
mod outages;
mod providers;
mod queue;
mod results;
mod support;
mod surface;
