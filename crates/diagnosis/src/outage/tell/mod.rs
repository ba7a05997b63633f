//! An outage as stages, words and the public types.

mod delays;
mod evidence;
mod outlook;
mod publish;
mod stages;
mod summary;
mod trial;

pub use trial::try_toleration;
