//! Untrusted Markdown as HTML that can neither run nor fetch anything.

use pulldown_cmark::{
    Alignment, CodeBlockKind, CowStr, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd,
    html,
};

/// The only attribute in the result is a list's `start`. HTML in `text` stays text, a link or an
/// image becomes its label and its address, and headings begin at the third level.
pub fn to_html(text: &str) -> String {
    let parser = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    // The parser swallows these, and with them an address that nothing refers to.
    let definitions = parser.reference_definitions().iter();
    let mut spans: Vec<_> = definitions.map(|(_, each)| each.span.clone()).collect();
    spans.sort_by_key(|span| span.start);
    let definitions = spans.into_iter().flat_map(|span| {
        let line = Event::Text(text[span].into());
        [
            Event::Start(Tag::Paragraph),
            line,
            Event::End(TagEnd::Paragraph),
        ]
    });

    let mut endings = Vec::new();
    let events = parser.map(|event| inert(event, &mut endings));
    let mut page = String::with_capacity(text.len() + text.len() / 4);
    html::push_html(&mut page, events.chain(definitions));
    page
}

/// `endings` holds the text that is to follow each link or image that is still open.
fn inert<'a>(event: Event<'a>, endings: &mut Vec<CowStr<'a>>) -> Event<'a> {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
        }
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        // An alignment would be written as a `style` attribute.
        Event::Start(Tag::Table(columns)) => {
            Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
        }
        Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
            level: lowered(level),
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        }),
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lowered(level))),
        Event::Start(Tag::Link {
            link_type: LinkType::Autolink | LinkType::Email,
            ..
        }) => {
            endings.push(">".into());
            Event::Text("<".into())
        }
        Event::Start(Tag::Link {
            dest_url, title, ..
        }) => {
            endings.push(address(&dest_url, &title).into());
            Event::Text("".into())
        }
        Event::Start(Tag::Image {
            dest_url, title, ..
        }) => {
            endings.push(format!("]{}", address(&dest_url, &title)).into());
            Event::Text("[Image: ".into())
        }
        Event::End(TagEnd::Link | TagEnd::Image) => Event::Text(endings.pop().unwrap_or("".into())),
        other => other,
    }
}

fn address(url: &str, title: &str) -> String {
    if title.is_empty() {
        format!(" ({url})")
    } else {
        format!(" ({url} \"{title}\")")
    }
}

fn lowered(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}
