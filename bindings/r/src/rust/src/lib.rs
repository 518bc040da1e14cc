//! Hands R's data to [`alb::bridge`]. `R/call.R` is its only caller.
#![cfg(feature = "r")]

mod replies;
mod requests;

use alb::bridge::{self, Host, Language, Request};
use requests::{HeldFrame, field};
use savvy::{FunctionArgs, FunctionSexp, ListSexp, Sexp, savvy};

const R: Language = Language { renamed: &[("block", "blocks"), ("out", "folder")], first_row: 1 };

unsafe extern "C" {
    fn R_CheckUserInterrupt();
}

struct Interpreter {
    say: FunctionSexp,
}

impl Host for Interpreter {
    type Interrupt = savvy::Error;

    fn say(&mut self, line: &str) -> savvy::Result<()> {
        let mut arguments = FunctionArgs::new();
        arguments.add("", line)?;
        self.say.call(arguments).map(drop)
    }

    fn poll(&mut self) -> savvy::Result<()> {
        let anything = self.say.inner();
        // SAFETY: this is R's thread, and the jump of an interrupt is caught before it leaves the closure's caller.
        let checked = unsafe {
            savvy::unwind_protect(|| {
                R_CheckUserInterrupt();
                anything
            })
        };
        checked.map(drop)
    }
}

#[savvy]
fn run(request: ListSexp, say: FunctionSexp) -> savvy::Result<Sexp> {
    let frames: ListSexp = field(&request, "frames")?;
    let held = frames.values_iter().map(HeldFrame::new).collect::<savvy::Result<Vec<_>>>()?;
    let request = Request {
        command: field::<&str>(&request, "command")?.into(),
        frames: held.iter().map(HeldFrame::frame).collect(),
        options: requests::named_values(&field(&request, "options")?)?,
        saved: requests::saved(&field(&request, "saved")?)?,
        operand: field::<&str>(&request, "operand")?.into(),
        language: R,
        terminal: field(&request, "terminal")?,
    };
    replies::outcome(bridge::run(request, &mut Interpreter { say })?)
}
