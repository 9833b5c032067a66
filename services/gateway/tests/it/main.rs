//! The gateway as its callers see it, over real HTTP and gRPC.

mod abuse;
mod accounts;
mod admin;
mod admission;
mod backend_data;
mod commits;
mod compatibility;
mod data;
mod faults;
mod ledger;
mod limits;
mod logins;
mod names;
mod outages;
mod parties;
mod providers;
mod queue;
mod results;
mod stores;
mod support;
mod surface;
