//! Files that must give the same result as the clean one.

use crate::*;
use flate2::{Compression, write::GzEncoder};
use std::io::Write;

#[track_caller]
fn assert_clean(bytes: impl AsRef<[u8]>) {
    assert_same(&read(bytes), &read(CLEAN));
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_clean_file() {
    let table = read(CLEAN);
    assert_eq!(table.name, "clinic");
    assert_eq!(table.ids, ["p1", "p2", "p3", "p4", "p5", "p6"]);
    assert_eq!(table.features, ["age", "dose", "site=Hull", "site=York", "smoker"]);
    assert_eq!(column(&table, "age"), [61.0, 47.0, 55.0, 70.0, 57.0, 52.0]);
    assert_eq!(column(&table, "site=York"), [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(column(&table, "smoker"), [1.0, 0.0, 0.0, 1.0, 0.4, 0.0]);
    assert_eq!(bits(&table.response.unwrap()), bits(&[1.25, 2.5, f64::NAN, -0.5, 3.0, 4.75]));
}

#[test]
fn delimiters_and_decimal_commas() {
    for delimiter in [";", "\t", "|"] {
        assert_clean(CLEAN.replace(',', delimiter));
        assert_clean(CLEAN.replace(',', delimiter).replace('.', ","));
    }
    assert_clean(each_line(CLEAN, |_, line| format!("\"{}\"", line.replace(',', "\",\"").replace('.', ","))));
    assert_clean(format!("sep=;\n{}", CLEAN.replace(',', ";")));
    assert_same(&read("id;y\na;1,5\nb;2,25\n"), &read("id,y\na,1.5\nb,2.25\n"));
}

#[test]
fn gzip_in_one_part_or_several() {
    assert_clean(gzip(CLEAN.as_bytes()));
    let (start, end) = CLEAN.as_bytes().split_at(40);
    assert_clean([gzip(start), gzip(end)].concat());
    assert_eq!(input::party_name("data/blood.2024.tsv.GZ".as_ref()), "blood.2024");
}

#[test]
fn line_ends() {
    assert_clean(CLEAN.replace('\n', "\r\n"));
    assert_clean(CLEAN.replace('\n', "\r"));
    assert_clean(CLEAN.trim_end());
}

#[test]
fn byte_order_marks_and_utf_16() {
    let marked = format!("\u{feff}{}", CLEAN.replace(',', "\t").replace('\n', "\r\n"));
    assert_clean(&marked);
    assert_clean(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    assert_clean(gzip(&marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>()));
}

#[test]
fn quotes_and_spaces() {
    assert_clean(each_line(CLEAN, |_, line| format!("\"{}\"", line.replace(',', "\",\""))));
    assert_clean(each_line(CLEAN, |_, line| format!("\"{}\"", line.replace(',', "\", \""))));
    assert_clean(each_line(CLEAN, |_, line| format!(" {}\u{a0}", line.replace(',', " ,\t"))));
}

#[test]
fn titles_above_the_header() {
    for title in [
        "Clinic export\n",
        "Clinic export, wave 2\n\n",
        "Clinic export,,,,,\n,,,,,\n",
        "Exported,2024-03-01\nRows,6\n# age, dose, site, smoker, and the response, in SI units\n",
        ",Visit,Visit,Place,Habit,Outcome\n",
    ] {
        assert_clean(format!("{title}{CLEAN}"));
    }
    assert_same(&read("Scores; wave 2, final\nid;y\na;1,5\nb;2,25\n"), &read("id,y\na,1.5\nb,2.25\n"));
    assert_same(&read("Scores, final\nid,y\na,1.5\n"), &read("id,y\na,1.5\n"));
    assert_eq!(read(format!("Export\n{}", CLEAN.replace("id,", "code,"))).notes[0], input::Note::Title(1));
}

#[test]
fn empty_rows_and_columns() {
    assert_clean(each_line(CLEAN, |_, line| format!("{line}\n\n,,,,,\n  \nNA,NA,NA,NA,NA,NA")));
    assert_clean(each_line(CLEAN, |_, line| format!("{line},,")));
    assert_clean(each_line(CLEAN, |number, line| format!("{line}{}", if number > 0 { "," } else { "" })));
    assert_clean(each_line(CLEAN, |number, line| format!("{line}{}", if number > 0 { "" } else { "," })));
    assert_clean(each_line(CLEAN, |_, line| format!(",{}", line.replacen(',', ",,", 1))));
}

#[test]
fn row_names_from_r_and_pandas() {
    let numbered = |corner: &str, text: &str, name: fn(usize) -> usize| {
        each_line(text, |row, line| {
            if row == 0 { format!("{corner}{line}") } else { format!("\"{}\",{line}", name(row)) }
        })
    };
    assert_clean(numbered("\"\",", CLEAN, |row| row));
    assert_clean(numbered("\"\",", CLEAN, |row| 50 - 3 * row));
    assert_clean(numbered("Unnamed: 0,", &CLEAN.replace("id,", "code,"), |row| row - 1));
    assert_clean(numbered("", CLEAN, |row| row));
    // The row names are the IDs, as `write.csv` and `write.table` save them.
    assert_clean(CLEAN.replace("id,", "\"\","));
    assert_clean(CLEAN.replace("id,", "").replace(',', "\t"));
    assert_clean(CLEAN.replace("id,", "").replace(",,", ",NA,").replace(",\n", ",NA\n").replace(',', " "));
    assert_same(&read("\"y\"\n\"a\"\t1.5\n\"b\"\t2\n"), &read("id,y\na,1.5\nb,2\n"));
    let named = ReadOptions { id: Some("id".into()), ..options() };
    assert_same(&read_with(CLEAN.replace("id,", ","), &named).unwrap(), &read(CLEAN));
}

#[test]
fn any_order_of_rows_and_columns() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    assert_clean(format!("{header}\n{}", rows.lines().rev().collect::<Vec<_>>().join("\n")));
    let mirrored = each_line(CLEAN, |_, line| line.rsplit(',').collect::<Vec<_>>().join(","));
    assert_clean(&mirrored);
    assert_clean(mirrored.replace(",id", ",PatientID"));
    assert_eq!(read(&mirrored).places, [4, 3, 1, 2, 0]);
    let named = ReadOptions { id: Some("CODE".into()), ..options() };
    assert_same(&read_with(mirrored.replace(",id", ",code"), &named).unwrap(), &read(CLEAN));
}

#[test]
fn spellings_of_missing() {
    for missing in ["NA", "NaN", "nan", "N/A", "n/a", "null", "NULL", ".", "#N/A", " ", "\"\""] {
        assert_clean(CLEAN.replace(",,", &format!(",{missing},")).replace(",\n", &format!(",{missing}\n")));
    }
}

#[test]
fn spellings_of_yes_and_no() {
    assert_clean(CLEAN.replacen("yes", "TRUE", 1).replace("yes", "Yes").replacen("no", "false", 1));
    for (yes, no) in [("Y", "N"), ("T", "F"), ("1", "0")] {
        assert_clean(CLEAN.replace("yes", yes).replace("no", no));
    }
}

#[test]
fn spellings_of_categories() {
    assert_clean(CLEAN.replacen("Leeds", "LEEDS", 1));
    assert_same(
        &read(CLEAN.replacen("York", "Ko\u{308}ln", 1).replace("York", "Köln")),
        &read(CLEAN.replace("York", "Köln")),
    );
}

#[test]
fn letter_case_of_the_id_and_response_headers() {
    let named = ReadOptions { id: Some("id".into()), ..options() };
    assert_same(
        &read_with(CLEAN.replace("id,", "ID,").replace(",y\n", ",Y\n"), &named).unwrap(),
        &read(CLEAN),
    );
    assert_eq!(read("id,Y,y\na,1,4\nb,2,5\nc,4,6\n").features, ["Y"]);
}

#[test]
fn spellings_of_numbers() {
    for thousand in ["\"1,000.5\"", "1 000.5", "1\u{202f}000.5", "1'000.5", "1.0005E+03", "+1000.50"] {
        assert_clean(CLEAN.replace("1000.5", thousand).replace("-1.75", "−1.75"));
    }
    assert_clean(CLEAN.replace(',', ";").replace('.', ",").replace("1000,5", "1.000,5"));
}

#[test]
fn a_stated_decimal_mark_settles_thousands() {
    let stated = |mark| ReadOptions { decimal: Some(mark), ..options() };
    let (point, comma) = (stated(input::DecimalMark::Point), stated(input::DecimalMark::Comma));
    let text = "id\tx\na\t1,234\nb\t987\nc\t2,500\n";
    assert_eq!(read_with(text, &point).unwrap().values, [1234.0, 987.0, 2500.0]);
    assert_eq!(read_with(text, &comma).unwrap().values, [1.234, 987.0, 2.5]);
    // The option serves all files of a fit, so it yields to a file that leaves no doubt.
    assert_same(&read_with(CLEAN, &comma).unwrap(), &read(CLEAN));
    assert_eq!(read("id,x\na,\"1,234\"\nb,987\nc,\"2,500,000\"\n").values, [1234.0, 987.0, 2.5e6]);
}

#[test]
fn a_row_with_every_feature_empty_is_an_absent_individual() {
    assert_clean(format!("{CLEAN}p0,,NA,,,\n"));
    let table = read(format!("{CLEAN}p0,,NA,,,7.5\n"));
    assert_eq!(table.ids, read(CLEAN).ids);
    assert_eq!(table.response_only, [("p0".into(), 7.5)]);
}

#[test]
fn files_joined_end_to_end() {
    assert_clean(CLEAN.replace("p4,", "\u{feff}id,age,dose,site,smoker,y\np4,"));
}

#[test]
fn numbers_as_column_names() {
    assert_eq!(read("id,400,402\n1,0.5,0.7\n2,0.25,0.1\n3,1,2\n").features, ["400", "402"]);
    assert_eq!(read(",400,402\na,0.5,0.7\nb,0.25,0.1\nc,1,2\n").features, ["400", "402"]);
}

#[test]
fn a_matrix_in_memory() {
    let values = vec![7.0, f64::NAN, 1.0, 4.0, f64::NAN, 1.0, 2.0, 3.0, 5.0, f64::NAN];
    let (ids, response) = (strings(&["d", "c", "b", "a", "e"]), vec![1.0, 2.0, f64::NAN, 4.0, 5.0]);
    let table = Table::from_matrix("clinic", ids, strings(&["z", "x"]), values, Some(response)).unwrap();
    assert_same(&table, &read("id,z,x,y\nd,7,1,1\nc,,2,2\nb,1,3,\na,4,5,4\ne,,,5\n"));
}

#[cfg(unix)]
#[test]
fn a_pipe() {
    use std::os::fd::AsRawFd;
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&gzip(CLEAN.as_bytes())).unwrap();
    drop(writer);
    let table = input::read(format!("/dev/fd/{}", reader.as_raw_fd()).as_ref(), &options());
    assert_same(&table.unwrap(), &read(CLEAN));
}
