//! The one way in which a server's text enters the page.

use audition_model::Text;
use maud::Render;

/// Text for an element or an attribute. Control, direction and invisible characters are spelled out.
pub(crate) struct Shown<'a>(&'a str);

pub(crate) fn shown(text: &Text) -> Shown<'_> {
    Shown(text.raw())
}

impl<'a> From<&'a str> for Shown<'a> {
    fn from(text: &'a str) -> Self {
        Self(text)
    }
}

impl Render for Shown<'_> {
    fn render_to(&self, page: &mut String) {
        for c in self.0.replace("\r\n", "\n").chars() {
            match c {
                '&' => page.push_str("&amp;"),
                '<' => page.push_str("&lt;"),
                '>' => page.push_str("&gt;"),
                '"' => page.push_str("&quot;"),
                // The file may be printed to a CI log, where these two could start a command.
                '\n' => page.push_str("&#10;"),
                '#' => page.push_str("&#35;"),
                '\t' => page.push(c),
                c if c.is_control() || Text::is_invisible(c) => page.extend(c.escape_unicode()),
                c => page.push(c),
            }
        }
    }
}
