//! Splits names and prose into words, and words into the terms that retrieval compares.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// English words that say nothing about a job.
static FILLER: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about also am an and any are as at be been but by can could d did do does for from had has have he hello her \
     hi him his how i if in into is it its just like ll m may me might my need of on or our please re s she should so \
     some t than thank thanks that the their them then there these they this those to us ve want was we were what when \
     where which who why will with would you your"
        .split(' ')
        .collect()
});

/// Scripts that are written without spaces: Thai, kana, Han and Hangul.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// In lower case, split at `snake_case` and `camelCase` too. Unspaced scripts give pairs of characters.
pub(crate) fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut previous) = (Vec::new(), String::new(), ' ');
    let mut letters = text.chars().peekable();
    while let Some(c) = letters.next() {
        let next = letters.peek().copied().unwrap_or(' ');
        // `PDFTool` is two words, and `PDFs` one.
        let is_hump = c.is_uppercase() && (!previous.is_uppercase() || (next.is_lowercase() && next != 's'));
        if (is_hump || is_unspaced(c) || !c.is_alphanumeric()) && !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        match (is_unspaced(c), is_unspaced(next)) {
            (true, true) => words.push(String::from_iter([c, next])),
            (true, false) if !is_unspaced(previous) => words.push(c.into()),
            (false, _) if c.is_alphanumeric() => word.extend(c.to_lowercase()),
            _ => {}
        }
        previous = c;
    }
    words.extend(Some(word).filter(|word| !word.is_empty()));
    words
}

pub(crate) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

pub(crate) fn is_filler(word: &str) -> bool {
    FILLER.contains(word)
}

/// The stems of the words that carry meaning.
pub(crate) fn terms(text: &str) -> Vec<String> {
    let mut terms = words(text);
    // `YouTube` has to match `youtube` as well as `you tube`.
    let is_humped = |word: &&str| {
        word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase) && word.is_ascii()
    };
    terms.extend(text.split(|c: char| !c.is_alphanumeric()).filter(is_humped).map(str::to_lowercase));
    terms.iter().filter(|word| !is_filler(word)).map(|word| stem(word)).collect()
}

pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    (text.split(['\n', '。', '！']).flat_map(|line| line.split(". ")).flat_map(|part| part.split("! ")))
        .map(str::trim)
        .filter(|sentence| !sentence.is_empty())
}

/// The first `bytes` of `text`, or a little less.
pub(crate) fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_unspaced_scripts_are_split() {
        assert_eq!(words("getPDFTool read_PDFs v2"), ["get", "pdf", "tool", "read", "pdfs", "v2"]);
        assert_eq!(words("查询天气 API查"), ["查询", "询天", "天气", "api", "查"]);
        assert_eq!(terms("Can you list my YouTube files?"), ["list", "tube", "file", "youtub"]);
    }
}
