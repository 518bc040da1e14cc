//! The commands for an interpreter, on which the R and Python packages are built.
//!
//! A [`Request`] runs the command line's own code, with data frames in place of its files and named values in place
//! of its flags. The [`Reply`] holds the files that the command would have written. So a new option, result or
//! message reaches both languages with no code here. This interface serves those packages, and may change with them.
//!
//! ```
//! use alb::bridge::{self, Cells, Column, Frame, Host, Request, Value};
//! use alb::input::Values;
//!
//! struct Silent;
//! impl Host for Silent {
//!     type Interrupt = ();
//!     fn say(&mut self, _: &str) -> Result<(), ()> { Ok(()) }
//!     fn poll(&mut self) -> Result<(), ()> { Ok(()) }
//! }
//!
//! let dose: Vec<f64> = (0..99).map(|i| f64::from(i * i).sin()).collect();
//! let effect: Vec<f64> = (0..99).map(|i| 2.0 * dose[i] + (i as f64).cos()).collect();
//! let numbers = |values| Column::Ready(Values::Numbers(std::borrow::Cow::Borrowed(values)));
//! let columns = vec![("dose".into(), numbers(&dose[..])), ("effect".into(), numbers(&effect[..]))];
//! let request = Request {
//!     command: "fit".into(),
//!     frames: vec![Frame { name: "trial".into(), rows: 99, columns }],
//!     options: vec![("response".into(), Value::Text("effect".into()))],
//!     ..Request::default()
//! };
//! let reply = bridge::run(request, &mut Silent).unwrap().result.unwrap();
//! let (_, table) = reply.tables.iter().find(|(name, _)| name == "coefficients").unwrap();
//! assert!(matches!(&table[2].1, Cells::Numbers(slope) if slope[0] > 1.5));
//! ```

mod commands;
mod frame;
mod memory;
mod options;
mod parties;
mod request;
mod table;
mod watch;

pub use crate::output::saved::Saved;
pub use frame::{Column, Frame};
pub use options::{Value, option_names};
pub use request::{Failure, Fault, Language, Outcome, Reply, Request};
pub use table::{Cells, Table};
pub use watch::{Host, run};
