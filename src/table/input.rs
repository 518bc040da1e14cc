//! One file or data frame for a fit: read and checked, and then made into one party's table or into several.

use super::blocks::{self, Block};
use super::categories::References;
use super::checks::{self, Context};
use super::encoding::Recorded;
use super::response::{self, Coding};
use super::training::{Requested, Table};
use crate::formats::columns::{Columns, values::Values};
use crate::formats::file::party_name;
use crate::formats::source::Source;
use crate::formats::{columns, open};
use crate::frame::cell::same_name;
use crate::frame::data::Frame;
use crate::frame::role::Role;
use crate::frame::roles::{self, Chooser, Roles};
use crate::frame::{groups, ids, orientation, suspects};
use crate::types::input_error::{Cause, InputError, Unit};
use crate::types::note::{Note, note_any};
use crate::types::reading::{InputLimits, ReadOptions};
use std::path::Path;

/// The data of one file or data frame, which have passed all checks.
///
/// ```
/// use alb::input::{Input, ReadOptions, Values};
///
/// let text = |cells: [&'static str; 3]| Values::Text(cells.map(|cell| Some(cell.into())).into());
/// let columns = [
///     ("id".to_owned(), text(["a", "b", "c"])),
///     ("age".to_owned(), Values::Numbers((&[61.0, 47.0, 55.0]).into())),
///     ("sex".to_owned(), text(["male", "female", "female"])),
/// ];
/// let table = Input::from_columns("clinic", &columns, &ReadOptions::default())?.into_table()?;
/// assert_eq!(table.features, ["age", "sex=male"]);
/// # Ok::<(), alb::input::InputError>(())
/// ```
pub struct Input {
    party: String,
    /// What messages call it.
    file: String,
    /// The features.
    frame: Frame,
    response: Option<Vec<f64>>,
    coding: Coding,
    /// The blocks that the options name.
    blocks: Vec<Block>,
    references: References,
    notes: Vec<Note>,
    header: Vec<String>,
    matched: Vec<String>,
    requested: Requested,
    recorded: Recorded,
    limits: InputLimits,
}

impl Input {
    /// Reads a party's file.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self, InputError> {
        Self::read_as(&party_name(path), path, options)
    }

    /// The same for a party that is not named after its file.
    pub(crate) fn read_as(party: &str, path: &Path, options: &ReadOptions) -> Result<Self, InputError> {
        let (file, options) = (path.display().to_string(), options.for_party(party));
        let source = open::open(path, &options, |_| false).map_err(|error| error.of(&file, party))?;
        Self::new(party, &file, source, &options)
    }

    /// Takes a party's named columns from memory, and treats them as a file's. An empty name marks row names.
    pub fn from_columns(
        party: &str,
        columns: &[(String, Values)],
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        Self::from_typed(party, columns, options)
    }

    pub(crate) fn from_typed(
        party: &str,
        columns: impl Columns,
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let head = columns::head(&columns, &options.limits).map_err(|error| error.of(party, party))?;
        Self::new(party, party, columns::source((head, columns)), &options.for_party(party))
    }

    fn new(party: &str, file: &str, source: Source, options: &ReadOptions) -> Result<Self, InputError> {
        let unit = source.head.unit;
        Self::checked(party, file, source, options).map_err(|error| error.counting(unit).of(file, party))
    }

    fn checked(
        party: &str,
        file: &str,
        Source { head, body }: Source,
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let (mut notes, mut chooser) = (head.notes.clone(), Chooser::new(&head.names, party));
        let transposed = head.unit == Unit::Column;
        if !transposed {
            orientation::check_corner(&head, options)?;
        }
        let roles = Roles::for_fit(&head, &mut chooser, options, &mut notes)?;
        if !transposed {
            orientation::check_orientation(&head, &roles, options)?;
        }
        let mut frame = body.read(&head, &roles, options, &mut notes)?;
        suspects::check_rows(&frame, options)?;
        if options.loose_ids {
            frame.loosen_ids(ids::loose_id);
        }
        let plink = roles::plink_ids(&head.names).is_some();
        let context = Context { numeric: chooser.columns(&options.numeric), plink, is_matrix: false };
        if let Err(refusal) = checks::check(&mut frame, &context, &mut notes) {
            InputError::join(frame.sorted_rows().err().into_iter().chain([refusal]))?;
        }

        let features = frame.columns.partition_point(|column| column.role != Role::Response);
        let (response, coding) = response::read(&frame, &head.names, options, &mut notes)?;
        frame.columns.truncate(features);
        let references = references(&mut chooser, options)?;
        let (blocks, mut matched) = blocks::by_hand(&frame, party, &options.blocks)?;
        matched.append(&mut chooser.matched);
        // A transposed file's own columns can be left out too.
        for note in &head.notes {
            if let Note::Annotations(columns) = note {
                let mut chooser = Chooser::new(columns, party);
                chooser.columns(&options.exclude);
                matched.append(&mut chooser.matched);
            }
        }
        let recorded = Recorded {
            id: roles.id.map(|id| head.names[id].clone()).filter(|name| !name.is_empty()),
            decimal: options.decimal,
            code_page: options.encoding.clone(),
            sheet: options.sheet.clone(),
            transposed,
            row_ids: roles.id.is_none(),
            r_names: true,
            declared: roles.declared,
            split: None,
            response: options.response.clone(),
            event: options.event.clone(),
        };
        let (party, file, header, limits) = (party.into(), file.into(), head.names, options.limits);
        let requested = Requested::new(options);
        Ok(Self {
            party,
            file,
            frame,
            response,
            coding,
            blocks,
            references,
            notes,
            header,
            matched,
            requested,
            recorded,
            limits,
        })
    }

    /// Whether it has any column besides the IDs and the response.
    pub fn has_features(&self) -> bool {
        !self.frame.columns.is_empty()
    }

    /// One party's table. Groups of columns that are empty together get a warning.
    pub fn into_table(mut self) -> Result<Table, InputError> {
        self.blocks.clear();
        Ok(self.into_blocks(false, &[])?.swap_remove(0))
    }

    /// A table for each block, as if each were a file of its own with the response. The blocks are those of
    /// [`ReadOptions::blocks`]. Without any, and with `find`, they are the groups of columns that are empty
    /// together, under names that are not `taken`. The other columns are a block with the party's name.
    pub fn into_blocks(mut self, find: bool, taken: &[String]) -> Result<Vec<Table>, InputError> {
        let (mut blocks, columns) = (std::mem::take(&mut self.blocks), self.frame.columns.len());
        let by_hand = !blocks.is_empty();
        if !by_hand {
            let groups = groups::find(&self.frame);
            if find {
                blocks =
                    blocks::named(&self.frame, groups, &[taken, std::slice::from_ref(&self.party)].concat());
            } else {
                let names = |group: Vec<usize>| {
                    group.iter().map(|&place| self.frame.columns[place].name.clone()).collect()
                };
                note_any(&mut self.notes, Note::EmptyTogether, groups.into_iter().map(names).collect());
            }
        }
        blocks::add_rest(&mut blocks, columns, &self.party);
        if !by_hand && blocks.len() > 1 {
            self.notes.push(Note::Blocks(
                blocks.iter().map(|(name, columns)| (name.clone(), columns.len())).collect(),
            ));
        }
        if blocks.iter().any(|(name, _)| *name != self.party) {
            self.recorded.split =
                Some((self.party.clone(), blocks.iter().map(|(name, _)| name.clone()).collect()));
        }
        self.tables(blocks).map_err(|error| error.counting(self.frame.unit).of(&self.file, &self.party))
    }

    fn tables(&mut self, blocks: Vec<Block>) -> Result<Vec<Table>, InputError> {
        let (count, mut tables) = (blocks.len(), Vec::new());
        let unit = self.frame.unit;
        let whole = std::mem::replace(&mut self.frame, Frame { unit, ..Frame::default() });
        let (names, groups): (Vec<_>, Vec<_>) = blocks.into_iter().unzip();
        for (name, frame) in names.into_iter().zip(if count > 1 { whole.split(&groups) } else { vec![whole] })
        {
            // The first block tells what concerns the whole file.
            let notes = std::mem::take(&mut self.notes);
            let (response, references) = (self.response.clone(), self.references.clone());
            let mut table = Table::build(name, frame, response, notes, references, &self.limits)?;
            (table.header, table.matched) = (self.header.clone(), self.matched.clone());
            (table.reading, table.encoding.reading) = (Some(self.requested.clone()), self.recorded.clone());
            table.coding = self.coding.clone();
            tables.push(table);
        }
        if count > 1 {
            // A response needs a place of its own only where no block holds its individual.
            let mut unheld = std::mem::take(&mut tables[0].response_only);
            unheld.retain(|(id, _)| tables.iter().all(|table| table.ids.binary_search(id).is_err()));
            for table in &mut tables {
                table.response_only = std::mem::take(&mut unheld);
                table.notes.retain(|note| !matches!(note, Note::Absent(_)));
            }
        }
        Ok(tables)
    }
}

/// The reference categories that the options choose, by column.
fn references(chooser: &mut Chooser, options: &ReadOptions) -> Result<References, InputError> {
    let mut references = References::new();
    for (entry, level) in &options.references {
        for column in chooser.columns(std::slice::from_ref(entry)) {
            if same_name(column, &options.response)
                || options.event.iter().any(|event| same_name(column, event))
            {
                return Err(Cause::ReferenceOfResponse.under(column));
            }
            if let Some(other) =
                references.insert(column.into(), level.clone()).filter(|other| other != level)
            {
                return Err(Cause::TwoReferences(other, level.clone()).under(column));
            }
        }
    }
    Ok(references)
}
