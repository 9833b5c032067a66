//! Football, as its players see it.

mod figures;
mod rules;
mod step;
