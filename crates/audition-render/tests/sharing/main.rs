//! The formats that get shared: HTML, SARIF and Markdown.

mod dataset;
mod html;
mod markdown;
mod sample;
mod sarif;
