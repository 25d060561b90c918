//! The hyperlinks of a figure.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::canvas::Canvas;
use crate::text::escape_xml;

/// What an element of a figure stands for.
#[derive(Clone, Debug)]
pub(super) enum LinkTarget {
    Result(i64),
    Node(String),
}

/// The URLs of the pages that a figure links to.
#[derive(Clone, Debug)]
pub struct LinkPrefixes {
    /// Followed by the id of a result.
    pub result: String,
    /// Followed by the percent-encoded name of a node.
    pub node: String,
}

impl LinkPrefixes {
    pub fn format_result_url(&self, result_id: i64) -> String {
        format!("{}{result_id}", self.result)
    }

    pub fn format_node_url(&self, name: &str) -> String {
        format!("{}{}", self.node, utf8_percent_encode(name, NON_ALPHANUMERIC))
    }
}

/// Wraps the elements that `draw` appends in a hyperlink, if both `links` and `target` are set.
pub(super) fn draw_with_link(
    canvas: &mut Canvas,
    links: Option<&LinkPrefixes>,
    target: Option<&LinkTarget>,
    draw: impl FnOnce(&mut Canvas),
) {
    let url = match links.zip(target) {
        Some((links, LinkTarget::Result(id))) => links.format_result_url(*id),
        Some((links, LinkTarget::Node(name))) => links.format_node_url(name),
        None => return draw(canvas),
    };
    canvas.append_markup(format_args!("<a href=\"{}\">", escape_xml(&url)));
    draw(canvas);
    canvas.append_markup(format_args!("</a>"));
}
