//! Seeded random files.

use crate::*;
use rand_core::{Rng, SeedableRng};

fn below(random: &mut ChaCha8Rng, bound: usize) -> usize {
    random.next_u32() as usize % bound
}

fn pick<T: Copy>(random: &mut ChaCha8Rng, among: &[T]) -> T {
    among[below(random, among.len())]
}

fn shuffle<T>(random: &mut ChaCha8Rng, items: &mut [T]) {
    (1..items.len()).for_each(|last| items.swap(last, below(random, last + 1)));
}

/// A header and rows of related numbers, counts, categories and yes/no, some of them empty.
fn random_cells(random: &mut ChaCha8Rng, rows: usize, columns: usize) -> Vec<Vec<String>> {
    let kinds: Vec<usize> =
        (0..columns).map(|column| if column == 0 { 0 } else { below(random, 5) }).collect();
    let names = (1..columns).map(|column| format!("x{column}"));
    let mut cells = vec![strings(&["id", "y"]).into_iter().chain(names).collect()];
    for row in 0..rows {
        let factor = normal(random);
        let values = kinds.iter().map(|kind| match (kind, factor + normal(random)) {
            _ if row > 3 && below(random, 10) == 0 => String::new(),
            (0 | 1, value) => format!("{value:.4}"),
            (2, value) => format!("{:.0}", 3.0 * value.abs()),
            (3, value) => {
                ["low", "middle", "high"][usize::from(value > -0.5) + usize::from(value > 0.5)].into()
            }
            (_, value) => if value > 0.0 { "yes" } else { "no" }.into(),
        });
        cells.push(std::iter::once(format!("p{row}")).chain(values).collect());
    }
    cells
}

fn clean(cells: &[Vec<String>]) -> String {
    cells.iter().map(|row| row.join(",") + "\n").collect()
}

/// The same cells in another order, with a random choice of every harmless habit.
fn as_people_save_it(random: &mut ChaCha8Rng, cells: &[Vec<String>]) -> Vec<u8> {
    let (delimiter, mark) = pick(random, &[(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")]);
    let (line_end, trailing) = (pick(random, &["\n", "\r\n", "\r"]), delimiter.repeat(below(random, 3)));
    let (mut rows, mut columns): (Vec<_>, Vec<_>) = (cells.iter().collect(), (0..cells[0].len()).collect());
    shuffle(random, &mut rows[1..]);
    shuffle(random, &mut columns);
    let row_names = below(random, 3) == 0;
    let mut text = pick(random, &["", "Export\n", "Study 7, wave 2\n\n"]).replace('\n', line_end);
    for (number, row) in rows.into_iter().enumerate() {
        let mut written = Vec::new();
        if row_names {
            written.push(if number == 0 { String::new() } else { number.to_string() });
        }
        for &column in &columns {
            let cell = match row[column].as_str() {
                "" => pick(random, &["", "NA", "NaN", "N/A", "null", ".", "#N/A"]).into(),
                "yes" => pick(random, &["yes", "YES", "TRUE", "true"]).into(),
                "no" => pick(random, &["no", "No", "FALSE", "False"]).into(),
                other => other.replace('.', mark),
            };
            written.push(pick(random, &["_", "_", "\"_\"", " _ "]).replace('_', &cell));
        }
        text += &(written.join(delimiter) + &trailing + &line_end.repeat(pick(random, &[1, 1, 1, 2])));
    }
    match below(random, 3) {
        0 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => text.into_bytes(),
    }
}

#[test]
fn any_habit_gives_the_clean_result_in_fitting_and_predicting() {
    for seed in 0..150 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        // Some are tall or wide enough for several panels.
        let (rows, columns) = [(1100, 4), (60, 700)].get(seed as usize).copied().unwrap_or((60, 8));
        let size = (rows - below(&mut random, 50), columns - below(&mut random, 4));
        let cells = random_cells(&mut random, size.0, size.1);
        let (table, messy) = (read(clean(&cells)), as_people_save_it(&mut random, &cells));
        assert_same(
            &read_with(&messy, &options()).unwrap_or_else(|error| panic!("seed {seed}: {error}")),
            &table,
        );

        let features: Vec<&str> = table.features.iter().map(String::as_str).collect();
        let new = read_new(&messy, &saved_encoding(&table, &features)).unwrap();
        assert_eq!((&new.ids, bits(&new.values)), (&table.ids, bits(&table.values)), "seed {seed}");
    }
}

#[test]
fn every_number_lands_in_its_own_cell() {
    for (rows, columns) in [(1, 1), (503, 3), (504, 3), (1009, 40), (49, 6000)] {
        let header: String = (0..columns).map(|column| format!(",x{column}")).collect();
        let row = |row| (0..columns).map(|column| format!("{row}.{column:04}")).collect::<Vec<_>>().join(",");
        let table = read(file(&format!("id{header}"), rows, row));
        assert_eq!(table.values.len(), rows * columns);
        for (name, cells) in table.features.iter().zip(table.values.chunks(rows)) {
            for (id, &value) in table.ids.iter().zip(cells) {
                assert_eq!(Ok(value), format!("{}.{:0>4}", &id[1..], &name[1..]).parse());
            }
        }
    }
}

#[test]
fn damaged_files_give_a_sound_table_or_an_error() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let encoding = saved_encoding(&read(CLEAN), &["dose", "site=York", "smoker"]);
    let pieces =
        [",", ";", "\t", "\n", "\r", "\"", ".", " ", "-", "1", "e9", "é", "id", "y", "NA", ":", "\0", ""];
    let (mut tables, mut errors) = (0, 0);
    for _ in 0..3000 {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for _ in 0..=below(&mut random, 4) {
            let start = below(&mut random, bytes.len() + 1);
            let end = bytes.len().min(start + pick(&mut random, &[0, 0, 1, 1, 3, 200]));
            bytes.splice(start..end, pick(&mut random, &pieces).bytes());
        }
        if let Ok(new) = read_new(&bytes, &encoding) {
            assert!(
                new.values.len() == 3 * new.ids.len() && new.values.iter().all(|value| value.is_finite())
            );
        }
        let Ok(table) = read_with(&bytes, &options()) else {
            errors += 1;
            continue;
        };
        tables += 1;
        assert!(table.ids.is_sorted_by(|a, b| a < b) && table.features.is_sorted_by(|a, b| a < b));
        assert_eq!(table.values.len(), table.ids.len() * table.features.len());
        assert!(table.values.iter().all(|value| value.is_finite()) && table.encoding.check());
    }
    assert!(tables > 100 && errors > 100, "{tables} tables and {errors} errors");
}

#[test]
fn reading_ahead_gives_the_same_table_or_the_same_first_error() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let (mut tables, mut errors) = (0, 0);
    for _ in 0..24 {
        // Enough rows for the two threads to reuse their buffers.
        let mut rows: Vec<_> =
            (0..8000).map(|row| format!("p{row},{},{}", row % 7, below(&mut random, 99))).collect();
        for _ in 0..below(&mut random, 3) {
            let row = below(&mut random, rows.len());
            rows[row] = pick(&mut random, &["", "q,1", "q,\"1,2", "q,1,2,3", "id,y,x"]).to_string();
        }
        let [plain, ahead] = with_file(format!("id,y,x\n{}\n", rows.join("\n")), |path| {
            [false, true].map(|read_ahead| {
                let table = input::read(path, &ReadOptions { read_ahead, ..options() });
                table.map(|table| format!("{table:?}")).map_err(|error| error.to_string())
            })
        });
        *if plain.is_ok() { &mut tables } else { &mut errors } += 1;
        assert!(plain == ahead, "{:?} and {:?}", plain.err(), ahead.err());
    }
    assert!(tables > 4 && errors > 4, "{tables} tables and {errors} errors");
}
