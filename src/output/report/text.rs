//! Names as the page shows them.

use crate::types::results::Coefficient;
use std::borrow::Cow;
use unicode_width::UnicodeWidthChar;

/// A user's text, with a visible mark for each character that would hide or turn round the text after it.
pub fn legible(text: &str) -> Cow<'_, str> {
    let unruly = |letter: char| {
        letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(unruly) { text.replace(unruly, "\u{fffd}").into() } else { text.into() }
}

/// Our own words, at the start of a heading.
pub fn capitalized(words: &str) -> String {
    words[..1].to_uppercase() + &words[1..]
}

/// A name about as wide as `room` small letters at most. The middle goes, since names often differ at their ends.
pub fn shortened(name: &str, room: usize) -> String {
    let name = legible(name);
    let width = |letter: char| match letter {
        'M' | 'W' | 'm' | 'w' | '@' | '%' => 6,
        'A'..='Z' => 5,
        _ => 4 * letter.width().unwrap_or(1).max(1),
    };
    let fitting = |letters: &mut dyn Iterator<Item = char>, mut left: usize| -> usize {
        let fits = |&letter: &char| left.checked_sub(width(letter)).map(|rest| left = rest).is_some();
        letters.take_while(fits).map(char::len_utf8).sum()
    };
    if fitting(&mut name.chars(), 4 * room) == name.len() {
        return name.into();
    }
    let half = 2 * (room - 2);
    let (head, tail) = (fitting(&mut name.chars(), half), fitting(&mut name.chars().rev(), half));
    format!("{}…{}", &name[..head], &name[name.len() - tail..])
}

/// Like [`shortened`], but where that would make the name look like one of `others`, it starts at the word in
/// which they differ.
pub fn distinct<'a>(name: &str, others: impl Iterator<Item = &'a str>, room: usize) -> String {
    let short = shortened(name, room);
    let alike = others.filter(|&other| short != name && other != name && shortened(other, room) == short);
    let shared = |other: &str| -> usize {
        name.chars().zip(other.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    };
    let Some(differs) = alike.map(shared).min() else { return short };
    let word = name[..differs].rfind(['_', ' ', '.', '-']).map(|mark| mark + 1);
    let start = word.filter(|word| differs - word < room / 4).unwrap_or(differs);
    shortened(&format!("…{}", &name[start..]), room)
}

/// A feature's [label](Coefficient::label), in about `room` letters, and not to be mistaken for the `others`.
pub fn feature_label<'a>(
    feature: &Coefficient,
    others: impl Iterator<Item = &'a str>,
    room: usize,
) -> String {
    let left_by = |text: &str| room.saturating_sub(text.chars().count());
    // The name says more than the reference, so it keeps most of the room.
    let name =
        distinct(&feature.feature, others, left_by(&feature.comparison(str::to_owned)).max(room * 2 / 3));
    let for_level = left_by(&name).saturating_sub(" (vs )".len()).max(room / 4);
    name + &feature.comparison(|level| shortened(level, for_level))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_the_middle_stay_apart() {
        let names =
            ["scan_of_the_left_insula_over_total_volume", "scan_of_the_left_cuneus_over_total_volume", "age"];
        let shown = names.map(|name| distinct(name, names.into_iter(), 20));
        assert_eq!(shown, ["…insula_o…l_volume", "…cuneus_o…l_volume", "age"]);
    }

    #[test]
    fn long_names_keep_both_ends() {
        assert_eq!(shortened("abcdefghij", 10), "abcdefghij");
        assert_eq!(shortened("abcdefghijk", 10), "abcd…hijk");
        assert_eq!(shortened("海馬の体積の左側", 10), "海馬…左側");
        assert_eq!(shortened("a\u{202e}b\0", 10), "a\u{fffd}b\u{fffd}");
    }
}
