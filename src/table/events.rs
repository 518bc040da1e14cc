//! What a table shows of its response's values, and how it codes them once the event is settled.

use super::response::{Coding, code, spelt};
use super::training::Table;

impl Table {
    /// The coding, in which a response of up to two numbers lists those too. `None` without any response.
    pub(crate) fn response_values(&self) -> Option<Coding> {
        self.response.as_ref()?;
        if self.coding.values.is_some() {
            return Some(self.coding.clone());
        }
        let mut found = Vec::new();
        for (_, number) in self.responses() {
            if !found.contains(&number) {
                found.push(number);
            }
            if found.len() > 2 {
                break;
            }
        }
        found.sort_by(f64::total_cmp);
        // A device's numbers are not known here.
        let is_few = found.len() <= 2 && !self.ids.is_empty();
        Some(Coding { values: is_few.then(|| found.into_iter().map(spelt).collect()), ..Coding::default() })
    }

    /// Makes a response of up to two values what the core takes: 1 for an event, or a time that is positive for one.
    pub(crate) fn code_events(&mut self, is_event: impl Fn(&str) -> bool) {
        let coding = std::mem::take(&mut self.coding);
        code(self.responses_mut(), &coding, is_event);
        self.coding = Coding::zero_and_one(coding.timed);
    }
}
